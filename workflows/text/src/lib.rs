//! Words: the catalogues that put a [`Text`] into a language, and the Markdown that keeps other
//! people's text from acting as markup. Nothing here decides anything.
//!
//! `locales/` has a folder of [Fluent](https://projectfluent.org) files for each language. A message
//! is Markdown on one line, unless it is only ever shown as Markdown. Its arguments are escaped when
//! they are filled in, so an argument never stands between backticks: pass [`Text::code`] instead.
//!
//! Logs hold the ids of messages and the names of their arguments. The wording of a released message
//! may change, but it keeps its id and gains no argument.

mod language;
pub mod markdown;
#[cfg(test)]
mod syntax;
#[cfg(test)]
mod tests;
mod units;

pub use language::{Language, english};
pub use tollgate_events::Text;
pub use units::duration;

#[doc(hidden)]
#[allow(non_camel_case_types)]
pub mod messages {
    include!(concat!(env!("OUT_DIR"), "/messages.rs"));
}

/// A message of the catalogue, as in `text!(issue_closed, number = issue.number)`. It compiles only
/// if the English catalogue has that message with exactly those arguments. As in a struct, `number`
/// alone is short for `number = number`.
#[macro_export]
macro_rules! text {
    ($id:ident $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        let _ = $crate::messages::$id { $($name: ()),* };
        $crate::Text::Message {
            id: stringify!($id).into(),
            args: [$((stringify!($name).into(), $crate::text!(@value $name $($value)?))),*].into(),
        }
    }};
    (@value $name:ident) => { $crate::Text::from($name) };
    (@value $name:ident $value:expr) => { $crate::Text::from($value) };
}
