//! The names by which screen readers and tests find what has no text of its own.
//!
//! egui builds its accessibility tree only while somebody asks for it. At other times these functions do nothing.

use egui::accessibility::is_input;
use egui::accesskit::{self, Live, Node};
use egui::{Id, Rect, Role, Ui};

/// Names a picture that is only painted.
pub fn name_area(ui: &Ui, area: Rect, name: &str) {
    add_node(ui, area, Role::Image, name);
}

/// Has a message that is only painted read out when it appears.
pub fn read_out(ui: &Ui, area: Rect, role: Role, text: &str) {
    let id = add_node(ui, area, role, text);
    ui.ctx().accesskit_node_builder(id, |node| node.set_live(Live::Polite));
}

fn add_node(ui: &Ui, area: Rect, role: Role, name: &str) -> Id {
    let id = ui.scope_id().with((role, name));
    ui.ctx().accesskit_node_builder(id, |node| {
        node.set_role(role);
        node.set_label(name);
        let [left, top, right, bottom] = [area.left(), area.top(), area.right(), area.bottom()].map(f64::from);
        node.set_bounds(accesskit::Rect::new(left, top, right, bottom));
    });
    id
}

/// Names every control that has been added since the widget `label`. A button or a box keeps its own text
/// after the name, as in "Gain: automatic".
pub(super) fn name_controls_after(ui: &Ui, label: Id, name: &str, hint: &str) {
    let egui = ui.ctx();
    if name.is_empty() || !egui.has_accesskit_node(label) {
        return;
    }
    let added: Vec<Id> = egui.viewport(|viewport| {
        let ids = viewport.this_pass.widgets.get_layer(ui.layer_id()).map(|widget| widget.id);
        ids.skip_while(|&id| id != label).collect()
    });
    for id in added.into_iter().filter(|&id| egui.has_accesskit_node(id)) {
        egui.accesskit_node_builder(id, |node| is_input(node.role()).then(|| name_control(node, name, hint)));
    }
}

fn name_control(node: &mut Node, name: &str, hint: &str) {
    let text = node.label().filter(|_| matches!(node.role(), Role::Button | Role::CheckBox | Role::RadioButton));
    node.set_label(text.map_or(name.into(), |text| format!("{name}: {text}")));
    if node.description().is_none() && !hint.is_empty() {
        node.set_description(hint);
    }
}
