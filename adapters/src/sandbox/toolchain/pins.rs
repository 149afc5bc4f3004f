//! The versions that a folder's files ask for. They are only read, and only ever compared with the
//! names of what is installed.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use tollgate_workflows::markdown::{clip, one_line};
use tollgate_workflows::{Text, text};
use toml::{Table, Value};

/// The first file that names a tool decides its version.
const FILES: [(&str, Format); 15] = [
    (".mise.toml", Format::Mise),
    ("mise.toml", Format::Mise),
    ("mise/config.toml", Format::Mise),
    (".mise/config.toml", Format::Mise),
    (".config/mise.toml", Format::Mise),
    (".config/mise/config.toml", Format::Mise),
    (".tool-versions", Format::ToolVersions),
    (".python-version", Format::Of("python")),
    (".nvmrc", Format::Of("node")),
    (".node-version", Format::Of("node")),
    (".ruby-version", Format::Of("ruby")),
    (".go-version", Format::Of("go")),
    (".java-version", Format::Of("java")),
    ("rust-toolchain", Format::Rustup),
    ("rust-toolchain.toml", Format::Rustup),
];
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_SHOWN_CHARS: usize = 60;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Mise,
    ToolVersions,
    /// Nothing but versions of this tool.
    Of(&'static str),
    Rustup,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::sandbox) struct Pin {
    pub(super) tool: String,
    /// The first is the usual one, and the others are on PATH after it.
    pub(super) versions: Vec<String>,
}

impl Pin {
    /// Of a folder that a sandbox may have written to, so no link is followed out of it.
    pub(super) fn all_in(folder: &Path) -> Vec<Self> {
        let Ok(folder) = folder.canonicalize() else { return Vec::new() };
        let pins = FILES.iter().flat_map(|(name, format)| {
            let path = folder.join(name).canonicalize().ok().filter(|it| it.starts_with(&folder));
            path.map(|path| Self::read(&path, *format)).unwrap_or_default()
        });
        pins.unique_by(|pin| pin.tool.clone()).collect()
    }

    pub(super) fn read(path: &Path, format: Format) -> Vec<Self> {
        let mut bytes = Vec::new();
        // Opening a FIFO would wait for ever.
        if path.is_file() {
            let _ = File::open(path).map(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        }
        Self::parse(&crate::text::decode_lossy(&bytes), format)
    }

    pub(super) fn parse(text: &str, format: Format) -> Vec<Self> {
        let lines = text.lines().filter_map(|line| line.split('#').next());
        let table = |name: &str| text.parse::<Table>().ok()?.remove(name);
        let pins = match format {
            Format::Mise => {
                let tools = table("tools");
                let tools = tools.iter().filter_map(Value::as_table).flatten();
                tools.map(|(tool, value)| Self::new(tool, versions_in(value))).collect()
            }
            Format::ToolVersions => Vec::from_iter(lines.filter_map(|line| {
                let mut words = line.split_whitespace();
                Some(Self::new(words.next()?, words))
            })),
            Format::Of(tool) => vec![Self::new(tool, lines.flat_map(str::split_whitespace))],
            Format::Rustup => match table("toolchain") {
                Some(toolchain) => {
                    vec![Self::new("rust", toolchain.get("channel").and_then(Value::as_str))]
                }
                None => vec![Self::new("rust", lines.flat_map(str::split_whitespace).take(1))],
            },
        };
        pins.into_iter().filter(|pin| !pin.versions.is_empty()).collect()
    }

    /// For a command that has failed while this version was missing.
    pub(in crate::sandbox) fn note(&self) -> Text {
        let wanted = one_line(&format!("{} {}", self.tool, self.versions.join(" ")));
        text!(sandbox_version_missing, wanted = Text::code(clip(&wanted, MAX_SHOWN_CHARS)))
    }

    fn new<'a>(tool: &str, versions: impl IntoIterator<Item = &'a str>) -> Self {
        Self { tool: tool_name(tool), versions: versions.into_iter().map(String::from).collect() }
    }
}

/// As mise names the tool's folder: `npm:@scope/name` is `npm-scope-name`. asdf has other names for two.
pub(super) fn tool_name(written: &str) -> String {
    let written = written.strip_prefix("core:").unwrap_or(written).to_ascii_lowercase();
    match written.as_str() {
        "nodejs" => "node".into(),
        "golang" => "go".into(),
        _ => written.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).join("-"),
    }
}

fn versions_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(values) => values.iter().flat_map(versions_in).collect(),
        Value::Table(options) => {
            ["version", "prefix"].iter().filter_map(|key| options.get(*key)?.as_str()).collect()
        }
        other => other.as_str().into_iter().collect(),
    }
}
