//! Dropping a file on a window, as a file manager does over XDND.

use std::path::Path;

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::*;
use x11rb::wrapper::ConnectionExt as _;

use crate::program::wait_for;

pub fn drop_file(display: &str, target: u32, path: &Path) {
    let (link, screen) = x11rb::connect(Some(display)).unwrap();
    let atom = |name: &str| link.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let (source, root, kind) = (link.generate_id().unwrap(), link.setup().roots[screen].root, atom("text/uri-list"));
    link.create_window(0, source, root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &Default::default()).unwrap();
    link.set_selection_owner(source, atom("XdndSelection"), x11rb::CURRENT_TIME).unwrap();
    let say = |name: &str, rest: [u32; 4]| {
        let message = ClientMessageEvent::new(32, target, atom(name), [source, rest[0], rest[1], rest[2], rest[3]]);
        link.send_event(false, target, EventMask::NO_EVENT, message).unwrap().check().unwrap();
    };
    say("XdndEnter", [5 << 24, kind, 0, 0]);
    say("XdndPosition", [0, 300 << 16 | 300, 0, atom("XdndActionCopy")]);

    let request = wait_for("the window to ask for the name", || match link.poll_for_event().unwrap()? {
        Event::SelectionRequest(request) => Some(request),
        _ => None,
    });
    let escaped: String = path
        .to_str()
        .unwrap()
        .bytes()
        .map(|byte| if byte.is_ascii_graphic() { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect();
    link.change_property8(
        PropMode::REPLACE,
        request.requestor,
        request.property,
        kind,
        format!("file://{escaped}\r\n").as_bytes(),
    )
    .unwrap();
    let SelectionRequestEvent { time, requestor, selection, target, property, .. } = request;
    let answer = SelectionNotifyEvent {
        response_type: SELECTION_NOTIFY_EVENT,
        sequence: 0,
        time,
        requestor,
        selection,
        target,
        property,
    };
    link.send_event(false, requestor, EventMask::NO_EVENT, answer).unwrap();
    say("XdndDrop", [0; 4]);
    let finished = atom("XdndFinished");
    wait_for("the drop to be taken", || {
        matches!(link.poll_for_event().unwrap()?, Event::ClientMessage(message) if message.type_ == finished)
            .then_some(())
    });
}
