//! What Tollgate has to say, before it is put into a language.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Revision, Timestamp, WorkflowId};

/// A message of the catalogue with its values, or one such value. It has no `Display`, because
/// only the catalogue can turn it into words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Text {
    /// The words of a person, a model or a service. Nothing in them counts as markup.
    Plain(String),
    /// Markdown that has already been made safe to show.
    Markdown(String),
    /// The id and the names of the arguments are stored formats.
    Message {
        id: Cow<'static, str>,
        args: BTreeMap<Cow<'static, str>, Text>,
    },
    Number(u64),
    Time(Timestamp),
    /// A name, a path or a command, shown as code within a line.
    Code(String),
    /// Lines that are shown exactly as they are.
    Block(String),
    Link {
        label: Box<Text>,
        url: String,
    },
    Quote(Box<Text>),
    /// Empty items are left out.
    List(Layout, Vec<Text>),
}

/// How the items of a list are put together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Sentences,
    Commas,
    Paragraphs,
    Bullets,
}

impl Text {
    pub fn code(text: impl ToString) -> Self {
        Self::Code(text.to_string())
    }

    pub fn link(label: impl Into<Self>, url: impl Into<String>) -> Self {
        Self::Link { label: Box::new(label.into()), url: url.into() }
    }

    pub fn quote(text: Self) -> Self {
        Self::Quote(Box::new(text))
    }

    pub fn sentences(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::list(Layout::Sentences, items)
    }

    pub fn commas(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::list(Layout::Commas, items)
    }

    pub fn paragraphs(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::list(Layout::Paragraphs, items)
    }

    pub fn bullets(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::list(Layout::Bullets, items)
    }

    fn list(layout: Layout, items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(layout, items.into_iter().map(Into::into).collect())
    }

    /// This sentence, followed by another.
    pub fn and(self, next: impl Into<Self>) -> Self {
        Self::sentences([self, next.into()])
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Plain(text) | Self::Markdown(text) => text.is_empty(),
            Self::List(_, items) => items.iter().all(Self::is_empty),
            _ => false,
        }
    }

    /// Every string in it that came from outside the catalogue.
    pub fn values_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Plain(text) | Self::Markdown(text) | Self::Code(text) | Self::Block(text) => {
                vec![text]
            }
            Self::Message { args, .. } => args.values_mut().flat_map(Self::values_mut).collect(),
            Self::Number(_) | Self::Time(_) => Vec::new(),
            Self::Link { label, url } => label.values_mut().into_iter().chain([url]).collect(),
            Self::Quote(text) => text.values_mut(),
            Self::List(_, items) => items.iter_mut().flat_map(Self::values_mut).collect(),
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::Plain(String::new())
    }
}

macro_rules! converts {
    ($($type:ty => $convert:expr,)*) => {$(
        impl From<$type> for Text {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

converts! {
    String => Text::Plain,
    &str => |text: &str| Text::Plain(text.into()),
    u64 => Text::Number,
    u32 => |number: u32| Text::Number(number.into()),
    u16 => |number: u16| Text::Number(number.into()),
    usize => |number| Text::Number(number as u64),
    Revision => |Revision(number)| Text::from(number),
    Timestamp => Text::Time,
    WorkflowId => |id: WorkflowId| Text::Plain(id.to_string()),
    Option<Text> => Option::unwrap_or_default,
}

impl<T: Clone + Into<Text>> From<&T> for Text {
    fn from(value: &T) -> Self {
        value.clone().into()
    }
}
