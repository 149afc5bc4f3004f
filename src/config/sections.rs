//! Parses the config file. The keys that a forge or a tracker defines are taken out and handed to
//! its adapter, so that [`File`] can still refuse every key that nobody knows.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use tollgate_adapters::registry::{self, TRACKERS};
use tollgate_adapters::setup::RawSection;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, Deserializer, Error};

use super::file::File;
use super::values::without_password;

pub(super) fn parse(text: &str) -> Result<File, String> {
    let mut parser = Parser::default();
    parser.file(text).map_err(|mut error| {
        error.set_input(Some(text));
        let message = without_password(error.to_string().trim_end());
        let mut message = message
            .replace("expected a sequence", "expected a list in square brackets")
            .replace("expected a map", "expected a table");
        if let Some((start, _)) = message.split_once("expected struct ") {
            message = format!("{start}expected a table");
        }
        // serde ends this message with the keys that it expected, but it does not know these.
        if error.message().starts_with("unknown field") {
            let taken = parser.siblings.iter().filter(|(at, _)| error.span().as_ref() == Some(at));
            message.extend(taken.map(|(_, key)| format!(", `{key}`")));
        }
        message
    })
}

#[derive(Default)]
struct Parser {
    /// This pairs the place of a key with each adapter's key that is allowed in the same table.
    siblings: Vec<(Range<usize>, &'static str)>,
}

impl Parser {
    fn file(&mut self, text: &str) -> Result<File, Error> {
        let mut root = DeTable::parse(text)?;
        let (mut forges, mut trackers, mut projects) = (Vec::new(), Vec::new(), Vec::new());
        for (kind, server) in registry::hosted_forges() {
            let empty = || Spanned::new(0..0, DeValue::Table(DeTable::new())).into();
            let raw = self.section(root.get_mut(), registry::forge(kind).key).unwrap_or_else(empty);
            forges.push((kind, (server.read_section)(raw)?));
        }
        for &tracker in TRACKERS {
            if let Some(raw) = self.section(root.get_mut(), tracker.key) {
                trackers.push((tracker, (tracker.read_section)(raw)?));
            }
            for (place, triage) in triage_tables(root.get_mut()) {
                // toml gives a refused value's line only if it reads the table that holds it.
                let table = DeTable::from_iter(self.take(triage, tracker.project_key));
                let table = Deserializer::from(Spanned::new(0..0, table));
                let names = BTreeMap::<String, _>::deserialize(table)?.into_values();
                projects.extend(names.map(|name| (place, (tracker, name))));
            }
        }
        let mut file = File::deserialize(Deserializer::from(root))?;
        (file.forges, file.trackers) = (forges.into_iter().collect(), trackers);
        for (place, project) in projects {
            if let Some(triage) = file.repos.get_mut(place).and_then(|it| it.triage.as_mut()) {
                triage.projects.push(project);
            }
        }
        Ok(file)
    }

    fn section<'a>(&mut self, root: &mut DeTable<'a>, key: &'static str) -> Option<RawSection<'a>> {
        self.take(root, key).map(|(_, value)| value.into())
    }

    fn take<'a>(
        &mut self,
        table: &mut DeTable<'a>,
        key: &'static str,
    ) -> Option<(Spanned<DeString<'a>>, Spanned<DeValue<'a>>)> {
        self.siblings.extend(table.keys().map(|sibling| (sibling.span(), key)));
        table.remove_entry(key)
    }
}

/// Gives each `[repos.triage]`, with the index of its repository.
fn triage_tables<'t, 'a>(root: &'t mut DeTable<'a>) -> Vec<(usize, &'t mut DeTable<'a>)> {
    fn table<'t, 'a>(value: &'t mut Spanned<DeValue<'a>>) -> Option<&'t mut DeTable<'a>> {
        if let DeValue::Table(table) = value.get_mut() { Some(table) } else { None }
    }
    let Some(DeValue::Array(repos)) = root.get_mut("repos").map(Spanned::get_mut) else {
        return Vec::new();
    };
    let repos = repos.iter_mut().enumerate();
    repos.filter_map(|(place, it)| Some((place, table(table(it)?.get_mut("triage")?)?))).collect()
}
