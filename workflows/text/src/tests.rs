use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pulldown_cmark::{Event, Tag};
use tollgate_cases::{EnglishDetector, without_code};
use tollgate_events::FORMAT;

use crate::language::CATALOGUES;
use crate::markdown::{compile, parser};
use crate::{Language, Text, duration, english, syntax, text};

fn messages(language: Language) -> BTreeMap<&'static str, BTreeSet<&'static str>> {
    let (_, source) = CATALOGUES.iter().find(|(code, _)| *code == language.code()).unwrap();
    let mut all = BTreeMap::new();
    for (id, arguments) in syntax::messages(source).unwrap() {
        assert_eq!(all.insert(id, arguments), None, "{language:?} has {id} twice");
    }
    all
}

/// Each message of the language, with this value for every argument.
fn filled(language: Language, value: Text) -> impl Iterator<Item = (&'static str, String)> {
    messages(language).into_iter().map(move |(id, names)| {
        let args = names.into_iter().map(|name| (name.into(), value.clone())).collect();
        (id, language.markdown(&Text::Message { id: id.into(), args }))
    })
}

fn recorded_list(format: u16) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("../../tests/recorded/{format}/messages.txt"))
}

/// Each message that a log up to this format can hold, with its arguments. Format 1 has none.
fn stored_messages(last_format: u16) -> Vec<(String, Vec<String>)> {
    let lists = String::from_iter(
        (2..=last_format).map(|it| fs::read_to_string(recorded_list(it)).unwrap()),
    );
    let lines = lists.lines().map(|line| line.split(' ').map(String::from));
    lines.map(|mut words| (words.next().unwrap(), words.collect())).collect()
}

#[test]
#[ignore = "it overwrites a recording: see tests/recorded/README.md"]
fn record_the_current_format() {
    let lines = messages(Language::default())
        .into_iter()
        .map(|(id, arguments)| Vec::from_iter([id].into_iter().chain(arguments)).join(" ") + "\n");
    fs::write(recorded_list(FORMAT), String::from_iter(lines)).unwrap();
}

#[test]
fn a_message_that_a_log_can_hold_keeps_its_id_and_gains_no_argument() {
    let present = messages(Language::default());
    let is_broken = |(id, stored): &(String, Vec<String>)| {
        present
            .get(&**id)
            .is_none_or(|it| it.iter().any(|name| !stored.iter().any(|it| it == name)))
    };
    assert_eq!(Vec::from_iter(stored_messages(FORMAT).into_iter().filter(is_broken)), []);
}

fn korean() -> Language {
    Language::from_code("ko").unwrap()
}

#[test]
fn every_language_has_every_message_with_the_same_arguments() {
    let wanted = messages(Language::default());
    assert!(Language::all().count() > 1);
    for language in Language::all() {
        let has = messages(language);
        let ids = BTreeSet::from_iter(wanted.keys().chain(has.keys()));
        let wrong = Vec::from_iter(ids.into_iter().filter(|id| wanted.get(*id) != has.get(*id)));
        assert!(wrong.is_empty(), "{language:?} differs from English in {wrong:?}");
    }
}

#[test]
fn no_message_is_html_or_has_an_argument_in_code() {
    let is_wrong = |event: Event| match event {
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Emphasis) => true,
        Event::Code(code) => code.contains("ARGUMENT"),
        _ => false,
    };
    for language in Language::all() {
        let wrong = filled(language, "ARGUMENT".into()).filter(|(_, it)| parser(it).any(is_wrong));
        assert_eq!(Vec::from_iter(wrong), []);
    }
}

#[test]
fn no_korean_message_holds_an_english_phrase() {
    let mut detector = EnglishDetector::of_pairs();
    detector.allow("Claude Code, Enterprise Grid, Git LFS, GitHub App, GitLab Premium");
    detector.allow("Messages API, Responses API, Copy link to selection");
    detector.allow("npm install, tollgate worker");
    let is_english = |(_, it): &(_, String)| !detector.find(&without_code(it)).is_empty();
    assert_eq!(Vec::from_iter(filled(korean(), 2u64.into()).filter(is_english)), []);
}

#[test]
fn every_message_is_used() {
    fn read(folder: &Path, source: &mut String) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_name().unwrap().to_string_lossy();
            // A message that only a test names is not used.
            if name.starts_with('.') || ["target", "tests", "tests.rs"].contains(&&*name) {
                continue;
            } else if path.is_dir() {
                read(&path, source);
            } else if path.extension().is_some_and(|it| it == "rs" || it == "toml") {
                *source += &fs::read_to_string(path).unwrap();
            }
        }
    }
    let mut source = String::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), &mut source);
    let call = compile(r"text!\(\s*(\w+)|'(\w+)' \| message");
    let used = BTreeSet::from_iter(call.captures_iter(&source).map(|it| it.extract::<1>().1[0]));
    // Logs of an earlier format can still hold a message that the code has stopped using.
    let kept = stored_messages(FORMAT - 1);
    let is_needed = |id: &str| used.contains(id) || kept.iter().any(|(it, _)| it == id);
    let unused = messages(Language::default()).into_keys().filter(|id| !is_needed(id));
    assert_eq!(Vec::from_iter(unused), [""; 0]);
}

#[test]
fn an_argument_stays_text_in_markdown_and_is_untouched_in_plain_text() {
    let text = text!(run_cancelled_by, name = "[x](http://y) *z* { $name }");

    assert_eq!(
        Language::default().markdown(&text),
        r"Cancelled by \[x\](http://y) \*z\* { $name }."
    );
    assert_eq!(english(&text), "Cancelled by [x](http://y) *z* { $name }.");
    assert!(korean().plain(&text).ends_with("취소했습니다."));
}

#[test]
fn lists_nest_and_leave_out_what_is_empty() {
    let inner = Text::bullets([Text::code("a`b"), Text::link("c*", "https://d.test/e")]);
    let text = Text::paragraphs([
        Text::sentences(["One.", "", "Two."]),
        Text::commas([""; 0]),
        Text::bullets([inner]),
        Text::quote(Text::Block("f\ng".into())),
    ]);

    assert_eq!(
        Language::default().markdown(&text),
        "One. Two.\n\n- - `` a`b ``\n  - [c\\*](<https://d.test/e>)\n\n> ```\n> f\n> g\n> ```"
    );
}

#[test]
fn a_message_that_no_catalogue_has_shows_its_id() {
    assert_eq!(english(&Text::Message { id: "gone".into(), args: BTreeMap::new() }), "gone");
}

#[test]
fn a_duration_has_the_units_of_the_language() {
    let spans = [0, 250, 59_000, 5_400_000, 86_400_000, 172_801_000].map(Duration::from_millis);

    assert_eq!(
        spans.map(|span| english(&duration(span))),
        ["0 s", "0.25 s", "59 s", "1 h 30 min", "1 day", "2 days 1 s"]
    );
    assert_eq!(korean().plain(&duration(spans[3])), "1시간 30분");
}
