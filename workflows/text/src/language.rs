//! Putting a [`Text`] into one language, as Markdown or as plain text.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentError, FluentResource, FluentValue};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tollgate_events::{Layout, Text};

use crate::markdown::{code, fenced, link_with, literal, unescaped};

/// Each language's code, with all of its messages.
pub(crate) const CATALOGUES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogues.rs"));

/// A language that has a catalogue. In a config or in JSON it is its code, such as `ko`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Language(usize);

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Markdown,
    Plain,
}

/// As plain text, for a log, a model, the API or the command line.
pub fn english(text: &Text) -> String {
    Language::default().plain(text)
}

impl Language {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CATALOGUES.len()).map(Self)
    }

    pub fn from_code(code: &str) -> Option<Self> {
        Self::all().find(|language| language.code() == code)
    }

    pub fn code(self) -> &'static str {
        CATALOGUES[self.0].0
    }

    pub fn markdown(self, text: &Text) -> String {
        self.render(text, Format::Markdown)
    }

    pub fn plain(self, text: &Text) -> String {
        self.render(text, Format::Plain)
    }

    pub fn has_message(self, id: &str) -> bool {
        self.bundle().has_message(id)
    }

    /// For a message that a person's template names, where the compiler has checked nothing. The
    /// error names an argument that is missing.
    pub fn try_message(
        self,
        id: &str,
        arguments: BTreeMap<&str, String>,
    ) -> Result<String, String> {
        let mut errors = Vec::new();
        let text = self.message(id, &FluentArgs::from_iter(arguments), &mut errors);
        match errors.pop() {
            Some(FluentError::ResolverError(error)) => Err(error.to_string()),
            Some(error) => Err(error.to_string()),
            None => Ok(text),
        }
    }

    fn render(self, text: &Text, format: Format) -> String {
        match (text, format) {
            (Text::Plain(text), Format::Markdown) => literal(text),
            (Text::Markdown(text), Format::Plain) => unescaped(text),
            (Text::Plain(text) | Text::Markdown(text), _) | (Text::Block(text), Format::Plain) => {
                text.clone()
            }
            (Text::Block(text), Format::Markdown) => fenced("", text),
            (Text::Code(text), _) => code(text),
            (Text::Number(number), _) => number.to_string(),
            (Text::Time(time), _) => time.to_string().replace('T', " ").replace('Z', " UTC"),
            (Text::Link { label, url }, Format::Markdown) => link_with(&self.markdown(label), url),
            (Text::Link { label, url }, Format::Plain) => format!("{} ({url})", self.plain(label)),
            (Text::Quote(text), _) => {
                format!("> {}", self.render(text, format).replace('\n', "\n> "))
            }
            (Text::List(layout, items), _) => {
                let items = items.iter().filter(|item| !item.is_empty());
                join(*layout, items.map(|item| self.render(item, format)))
            }
            (Text::Message { id, args }, _) => {
                let value = |text: &Text| match text {
                    Text::Number(number) => FluentValue::from(*number),
                    text => self.render(text, format).into(),
                };
                let arguments = args.iter().map(|(name, text)| (&**name, value(text))).collect();
                self.message(id, &arguments, &mut Vec::new())
            }
        }
    }

    /// An export that someone has edited can name any message, so an unknown one shows its id.
    fn message(self, id: &str, arguments: &FluentArgs, errors: &mut Vec<FluentError>) -> String {
        let bundle = self.bundle();
        let Some(pattern) = bundle.get_message(id).and_then(|message| message.value()) else {
            return literal(id);
        };
        bundle.format_pattern(pattern, Some(arguments), errors).trim_end().into()
    }

    fn bundle(self) -> &'static FluentBundle<FluentResource> {
        static BUNDLES: [OnceLock<FluentBundle<FluentResource>>; CATALOGUES.len()] =
            [const { OnceLock::new() }; CATALOGUES.len()];
        BUNDLES[self.0].get_or_init(|| {
            let (code, source) = CATALOGUES[self.0];
            let mut bundle = FluentBundle::new_concurrent(Vec::from_iter(code.parse().ok()));
            // The marks that isolate an argument's direction would end up in addresses and commands.
            bundle.set_use_isolating(false);
            let resource = FluentResource::try_new(source.into());
            bundle.add_resource_overriding(resource.expect("the build has parsed it"));
            bundle
        })
    }
}

fn join(layout: Layout, mut items: impl Iterator<Item = String>) -> String {
    match layout {
        Layout::Sentences => items.join(" "),
        Layout::Commas => items.join(", "),
        Layout::Paragraphs => items.join("\n\n"),
        Layout::Bullets => items.map(|it| format!("- {}", it.replace('\n', "\n  "))).join("\n"),
    }
}

impl Default for Language {
    fn default() -> Self {
        Self::from_code("en").expect("the build needs an English catalogue")
    }
}

impl TryFrom<String> for Language {
    type Error = String;

    fn try_from(code: String) -> Result<Self, String> {
        Self::from_code(&code).ok_or_else(|| {
            let known = Self::all().map(|it| format!("{:?}", it.code())).join(", ");
            format!("there is no language {code:?}. Write one of: {known}")
        })
    }
}

impl From<Language> for String {
    fn from(language: Language) -> Self {
        language.code().into()
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}
