//! Colours, type and spacing.

use std::sync::{Arc, LazyLock};

use egui::{
    Color32, CornerRadius, FallbackRequest, FontId, FontProvider, Frame, Margin, Stroke, Style, TextStyle, vec2,
};
use egui_system_font_provider::SystemFontProvider;

pub use crate::render::{Ink, Theme};

pub const BACKGROUND: Ink = Ink::new([12, 15, 21], [255, 255, 255]);
pub const PANEL: Ink = Ink::new([19, 23, 32], [241, 243, 247]);
pub const CONTROL: Ink = Ink::new([33, 39, 53], [221, 226, 234]);
pub const LINE: Ink = Ink::new([48, 56, 74], [184, 192, 205]);
pub const GRID: Ink = Ink {
    dark: Color32::from_rgba_premultiplied(17, 21, 28, 20),
    light: Color32::from_rgba_premultiplied(2, 4, 8, 28),
};
/// The lines that cross at the pointer.
pub const HAIR: Ink =
    Ink { dark: Color32::from_rgba_premultiplied(70, 70, 70, 70), light: Color32::from_black_alpha(90) };
/// As far from the background as can be.
pub const STARK: Ink = Ink::new([255; 3], [0; 3]);
pub const TEXT: Ink = Ink::new([222, 228, 238], [22, 27, 36]);
pub const DIM: Ink = Ink::new([146, 157, 177], [78, 88, 106]);
pub const ACCENT: Ink = Ink::new([72, 199, 222], [0, 106, 142]);
pub const GOOD: Ink = Ink::new([104, 216, 150], [10, 120, 62]);
pub const WARNING: Ink = Ink::new([246, 186, 84], [156, 84, 0]);
pub const LABEL: Ink = Ink::new([140, 235, 200], [0, 116, 98]);
pub const BOOKMARK: Ink = Ink::new([255, 226, 170], [124, 78, 8]);
pub const HIT: Ink = Ink::new([255, 130, 220], [180, 24, 134]);
pub const OCCUPANCY: Ink = Ink::new([178, 232, 96], [70, 116, 0]);
pub const CURSOR: Ink = Ink::new([240, 240, 160], [116, 102, 0]);
pub const REFERENCE: Ink = Ink::new([255, 170, 80], [190, 72, 0]);
/// Grey, as the traces and the overlaid channels have every hue.
pub const BANDS: Ink = Ink::new([150, 158, 170], [98, 106, 120]);
pub const CLIP: Ink = Ink::new([226, 40, 52], [214, 30, 44]);
/// The grounds of what is chosen, of the notes' bar, of a button that is recording, and of samples that are missing.
const CHOSEN: Ink = Ink::new([24, 84, 104], [164, 212, 232]);
pub const NOTES: Ink = Ink::new([44, 36, 20], [255, 244, 216]);
pub const RECORDING: Ink = Ink::new([150, 36, 44], [248, 168, 170]);
pub const GAP: Ink = Ink::new([34, 36, 44], [222, 224, 230]);

pub fn axis_font() -> FontId {
    FontId::monospace(11.0)
}

pub fn bar_frame() -> Frame {
    Frame::new().fill(PANEL.get()).inner_margin(Margin::symmetric(12, 6))
}

pub fn rgb(colour: impl Into<[u8; 3]>) -> Color32 {
    let [red, green, blue] = colour.into();
    Color32::from_rgb(red, green, blue)
}

/// Gives `context` both themes, and starts it in the default one.
pub fn apply(context: &egui::Context) {
    for theme in [Theme::Dark, Theme::Light] {
        context.style_mut_of(egui_theme(theme), |style| restyle(style, theme));
    }
    choose(context, Theme::default());
    // Listing the system's fonts takes a while, so it waits for a character that egui's own lack.
    static SYSTEM_FONTS: LazyLock<SystemFontProvider> = LazyLock::new(SystemFontProvider::new);
    context.add_font_provider(Arc::new(|request: &FallbackRequest<'_>| SYSTEM_FONTS.font_for(request)));
}

/// It holds from the next frame.
pub fn choose(context: &egui::Context, theme: Theme) {
    context.set_theme(egui_theme(theme));
    context.request_repaint();
}

/// Makes the theme that was chosen for `context` current, and returns it.
pub fn follow(context: &egui::Context) -> Theme {
    let theme = if context.theme() == egui::Theme::Dark { Theme::Dark } else { Theme::Light };
    theme.make_current();
    theme
}

fn egui_theme(theme: Theme) -> egui::Theme {
    theme.pick(egui::Theme::Dark, egui::Theme::Light)
}

fn restyle(style: &mut Style, theme: Theme) {
    for (kind, font) in [
        (TextStyle::Body, FontId::proportional(13.5)),
        (TextStyle::Button, FontId::proportional(13.5)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
    ] {
        style.text_styles.insert(kind, font);
    }
    style.spacing.item_spacing = vec2(8.0, 6.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.interact_size.y = 22.0;
    style.spacing.combo_height = 600.0;
    style.interaction.selectable_labels = false;
    // A fade would keep drawing frames.
    style.animation_time = 0.0;

    let [background, panel, control, line, text, chosen] =
        [BACKGROUND, PANEL, CONTROL, LINE, TEXT, CHOSEN].map(|ink| theme.pick(ink.dark, ink.light));
    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (panel, panel, background);
    visuals.window_stroke = Stroke::new(1.0, line);
    visuals.selection.bg_fill = chosen;
    visuals.selection.stroke = Stroke::new(1.0, text);
    visuals.slider_trailing_fill = true;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke = Stroke::new(1.0, control);
    widgets.noninteractive.fg_stroke.color = text;
    for (widget, fill) in [
        (&mut widgets.inactive, control),
        (&mut widgets.hovered, line),
        (&mut widgets.active, line),
        (&mut widgets.open, line),
    ] {
        (widget.bg_fill, widget.weak_bg_fill, widget.fg_stroke.color) = (fill, fill, text);
        widget.corner_radius = CornerRadius::same(4);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::{PANE_BACKGROUND, TraceStyle};
    use crate::spectrum::{MOST_OVERLAID, Trace};

    fn traces() -> impl Iterator<Item = Color32> {
        let styles = Trace::ALL.map(TraceStyle::of).into_iter().chain((0..MOST_OVERLAID).map(TraceStyle::overlaid));
        styles.map(|style| rgb(style.colour))
    }

    /// As WCAG defines it.
    fn contrast(colours: [Color32; 2]) -> f32 {
        let [first, second] = colours.map(|colour| {
            let linear = egui::Rgba::from(colour);
            0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b() + 0.05
        });
        first.max(second) / first.min(second)
    }

    #[test]
    fn bands_and_the_reference_have_colours_of_their_own() {
        for theme in [Theme::Dark, Theme::Light] {
            theme.make_current();
            for pair in traces().flat_map(|trace| [[trace, BANDS.get()], [trace, REFERENCE.get()]]) {
                let [trace, own] = pair.map(|colour| colour.to_array());
                let distance: u32 = trace.into_iter().zip(own).map(|(a, b)| u32::from(a.abs_diff(b))).sum();
                assert!(distance >= 60, "{pair:?}");
            }
        }
    }

    #[test]
    fn text_and_traces_can_be_read_in_both_themes() {
        let inks = [TEXT, DIM, ACCENT, GOOD, WARNING, LABEL, BOOKMARK, HIT, OCCUPANCY, CURSOR, REFERENCE, BANDS];
        let usual = inks.into_iter().flat_map(|ink| [[ink, BACKGROUND], [ink, PANEL]]);
        let pairs: Vec<_> =
            usual.chain([[TEXT, CONTROL], [TEXT, CHOSEN], [TEXT, RECORDING], [WARNING, NOTES]]).collect();
        for theme in [Theme::Dark, Theme::Light] {
            theme.make_current();
            pairs.iter().for_each(|pair| assert!(contrast(pair.map(Ink::get)) >= 4.5, "{theme:?}: {pair:?}"));
            traces().for_each(|trace| assert!(contrast([trace, PANE_BACKGROUND.get()]) >= 4.0, "{trace:?}"));
        }
    }
}
