//! The rules for buttons, selects, checkboxes and text inputs.

use super::list;
use super::node::{Checked, Node};

/// An element of an actions block, or a section's accessory.
pub(super) fn action(element: Node) -> Checked {
    match element.kind() {
        "button" => button(element),
        "static_select" => select(element),
        _ => element.unsupported(),
    }
}

/// The element of an input block.
pub(super) fn input(element: Node) -> Checked {
    match element.kind() {
        "plain_text_input" => text_input(element),
        "checkboxes" => checkboxes(element),
        "static_select" => select(element),
        _ => element.unsupported(),
    }
}

fn button(button: Node) -> Checked {
    button.only("type action_id text value url style confirm accessibility_label")?;
    button.optional("action_id", |id| id.string(1..=255))?;
    button.at("text").plain_text(75)?;
    button.optional("value", |value| value.string(1..=2000))?;
    button.optional("url", |url| url.string(1..=3000))?;
    button.optional("style", |style| style.one_of(&["primary", "danger"]))?;
    button.optional("accessibility_label", |label| label.string(1..=75))?;
    button.optional("confirm", confirmation)
}

fn confirmation(dialog: Node) -> Checked {
    dialog.only("title text confirm deny style")?;
    dialog.at("title").plain_text(100)?;
    dialog.at("text").any_text(300)?;
    dialog.at("confirm").plain_text(30)?;
    dialog.at("deny").plain_text(30)
}

fn select(select: Node) -> Checked {
    select.only("type action_id placeholder options initial_option confirm focus_on_load")?;
    select.optional("action_id", |id| id.string(1..=255))?;
    select.optional("placeholder", |text| text.plain_text(150))?;
    select.optional("confirm", confirmation)?;
    let options = select.at("options");
    options.each(1..=100, option)?;
    select.optional("initial_option", |initial| {
        initial.ensure(list(options.value).contains(initial.value), "must be one of the options")
    })
}

fn checkboxes(boxes: Node) -> Checked {
    boxes.only("type action_id options")?;
    boxes.optional("action_id", |id| id.string(1..=255))?;
    boxes.at("options").each(1..=10, option)
}

fn option(option: Node) -> Checked {
    option.only("text value description")?;
    option.at("text").plain_text(75)?;
    option.at("value").string(1..=150)?;
    option.optional("description", |text| text.plain_text(75))
}

fn text_input(input: Node) -> Checked {
    input.only(
        "type action_id placeholder initial_value multiline min_length max_length \
         focus_on_load dispatch_action_config",
    )?;
    input.flags("multiline focus_on_load")?;
    input.optional("action_id", |id| id.string(1..=255))?;
    input.optional("placeholder", |text| text.plain_text(150))?;
    input.optional("max_length", |length| length.integer(1..=3000))?;
    let max_length = input.value["max_length"].as_u64().unwrap_or(3000);
    input.optional("min_length", |length| length.integer(0..=max_length))?;
    input.optional("initial_value", |text| text.string(0..=max_length as usize))
}
