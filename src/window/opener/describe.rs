//! What a raw file or a stream does not say of itself.

use egui::{ComboBox, Grid, Ui};

use crate::dsp::units::{parse_frequency, parse_rate};
use crate::formats::raw::{format_name, parse_format};
use crate::source::{Info, InputOptions};
use crate::widgets::bars;
use crate::widgets::dialog::{Answer, dialog, fault, field, is_entered};
use crate::widgets::rows::{hint, row, unlabelled_row};

const TYPES: [(&str, &str); 9] = [
    ("cu8", "RTL-SDR"),
    ("ci8", "HackRF"),
    ("ci16", "USRP, Airspy, SDRplay, bladeRF"),
    ("cf32", "GNU Radio, gqrx"),
    ("cf64", "NumPy's complex128"),
    ("ru8", "8-bit sound"),
    ("ri16", "16-bit sound"),
    ("rf32", "real floats"),
    ("rf64", "real doubles"),
];

pub struct DescribeDialog {
    name: String,
    options: InputOptions,
    /// The type, the rate and the centre as they were known, and as they stand in the fields.
    known: [String; 3],
    texts: [String; 3],
    /// For pairs of channels: whether they are I and Q.
    is_iq: Option<bool>,
    /// For VITA-49: the stream's name, as it stands in its field.
    stream: Option<String>,
    takes_focus: [bool; 4],
    pub objection: Option<String>,
}

impl DescribeDialog {
    /// `info` is what has been found out so far.
    pub fn new(name: String, options: InputOptions, info: Option<&Info>) -> Self {
        let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        let known = [
            info.map(|info| format_name(&info.format)).unwrap_or_default(),
            number(info.map_or(options.rate, |info| info.rate)),
            number(info.map_or(options.center, |info| info.center)),
        ];
        let first = known.iter().position(String::is_empty).unwrap_or(0);
        let has_pairs = |info: &&Info| {
            options.complex.is_some() || (!info.format.complex && info.format.channels.is_multiple_of(2))
        };
        let is_iq = info.filter(has_pairs).map(|info| info.format.complex);
        Self {
            name,
            options,
            texts: known.clone(),
            known,
            is_iq,
            stream: info.and_then(|info| info.provenance.stream).map(|stream| stream.to_string()),
            takes_focus: [0, 1, 2, 3].map(|index| index == first),
            objection: None,
        }
    }

    pub fn show(&mut self, ui: &Ui) -> Answer<InputOptions> {
        dialog(ui, "What are these samples?", |ui| {
            hint(ui, &self.name);
            let is_entered =
                Grid::new("facts").num_columns(2).spacing([12.0, 8.0]).show(ui, |ui| self.fields(ui)).inner;
            fault(ui, self.objection.as_deref());
            let [open, cancel] = ui
                .horizontal(|ui| [bars::button(ui, "Open", "Enter", true), bars::button(ui, "Cancel", "Escape", true)])
                .inner;
            match (open || is_entered).then(|| self.answer()) {
                Some(Ok(options)) => return Answer::Given(options),
                Some(Err((index, objection))) => (self.takes_focus[index], self.objection) = (true, Some(objection)),
                None => {}
            }
            if cancel { Answer::Cancelled } else { Answer::Pending }
        })
    }

    fn fields(&mut self, ui: &mut Ui) -> bool {
        let rows =
            [("Type", "cu8, ci16, cf32…"), ("Rate", "2.4M, or empty if unknown"), ("Centre", "433.92M, or empty")];
        let mut is_done = false;
        for (index, (label, example)) in rows.into_iter().enumerate() {
            let response = row(ui, label, "", |ui| {
                field(ui, &mut self.texts[index], example, 220.0, &mut self.takes_focus[index])
            });
            is_done |= is_entered(ui, &response);
        }
        if let Some(stream) = &mut self.stream {
            let response = row(ui, "Stream", "", |ui| field(ui, stream, "7 or 0x1f", 220.0, &mut self.takes_focus[3]));
            is_done |= is_entered(ui, &response);
        }
        unlabelled_row(ui, "Common types", |ui| {
            ComboBox::from_id_salt("types").width(228.0).selected_text("Common types").show_ui(ui, |ui| {
                for (name, users) in TYPES {
                    ui.selectable_value(&mut self.texts[0], name.into(), format!("{name}: {users}"));
                }
            })
        });
        if let Some(is_iq) = &mut self.is_iq {
            unlabelled_row(ui, "", |ui| ui.checkbox(is_iq, "Pairs of channels are I and Q"));
        }
        is_done
    }

    /// Only what the user has changed becomes an option. An error gives the number of its field.
    fn answer(&self) -> Result<InputOptions, (usize, String)> {
        let changed = |index: usize| Some(self.texts[index].trim()).filter(|text| *text != self.known[index]);
        let number =
            |index: usize, name: &str, parse: fn(&str) -> Result<f64, String>, old: Option<f64>| match changed(index) {
                None => Ok(old),
                Some("") => Ok(None),
                Some(text) => parse(text).map(Some).map_err(|reason| (index, format!("{name}: {reason}"))),
            };
        let format = changed(0).or(self.known[0].is_empty().then_some("")).map(parse_format).transpose();
        let stream = self.stream.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::parse).transpose();
        Ok(InputOptions {
            stream: stream.map_err(|reason| (3, format!("Stream: {reason}")))?.or(self.options.stream),
            format: format.map_err(|reason| (0, format!("Type: {reason}")))?.or(self.options.format),
            rate: number(1, "Rate", parse_rate, self.options.rate)?,
            center: number(2, "Centre", parse_frequency, self.options.center)?,
            complex: self.is_iq.filter(|&is_iq| is_iq || self.options.complex.is_some()),
            channel: 0,
            is_channel_fixed: false,
            swap_iq: false,
            ..self.options
        })
    }
}
