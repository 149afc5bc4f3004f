//! Reads JUnit XML, as Gradle, Surefire and many other runners write it.

use std::path::Path;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape::unescape};

use crate::report::{Outcome, Results};
use crate::text::{clip, pattern};

const MAX_DEPTH: usize = 64;
const MAX_NAME_CHARS: usize = 1_000;

/// One `testcase` element.
pub(crate) struct Case {
    /// The name of the outermost element that has one, by which some runners identify themselves.
    pub(crate) producer: String,
    /// The name of the innermost suite that has one.
    pub(crate) suite: String,
    pub(crate) class: String,
    pub(crate) name: String,
    pub(crate) outcome: Outcome,
    pub(crate) output: String,
}

/// Calls `visit` for each whole case before the first mistake in the XML.
pub(crate) fn each_case(xml: &str, mut visit: impl FnMut(Case)) {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    // It has an item for each open element: the name for a suite, and nothing for any other.
    let mut suites: Vec<String> = Vec::new();
    let mut case: Option<Case> = None;
    let mut failure: Option<(String, String)> = None;
    loop {
        match (reader.read_event(), &mut failure) {
            (Ok(Event::Start(element)), _) => {
                let mut suite = String::new();
                match (element.name().into_inner(), &mut case) {
                    _ if suites.len() >= MAX_DEPTH => return,
                    ("testsuites" | "testsuite", _) => suite = name(&element, "name"),
                    _ if suites.is_empty() => return,
                    ("testcase", _) => case = Some(new_case(&element, &suites)),
                    // Surefire's `flakyFailure` is an attempt before a pass, and its `rerunFailure`
                    // comes with a `failure`. Neither changes the outcome.
                    ("failure" | "error", Some(case)) => {
                        case.outcome = Outcome::Failed;
                        failure = Some((attribute(&element, "message"), String::new()));
                    }
                    ("skipped", Some(case)) if case.outcome == Outcome::Passed => {
                        case.outcome = Outcome::Skipped;
                    }
                    _ => {}
                }
                suites.push(suite);
            }
            (Ok(Event::End(element)), _) => {
                suites.pop();
                if let (Some((message, trace)), Some(case)) = (failure.take(), &mut case) {
                    if !trace.contains(message.lines().next().unwrap_or_default()) {
                        case.output.extend([&*message, "\n"]);
                    }
                    case.output.extend([&*trace, "\n"]);
                }
                case.take_if(|_| &*element == "testcase").into_iter().for_each(&mut visit);
            }
            (Ok(Event::Text(text)), Some((_, trace))) => *trace += &text,
            (Ok(Event::CData(text)), Some((_, trace))) => *trace += &text,
            (Ok(Event::GeneralRef(entity)), Some((_, trace))) => {
                *trace += &unescape(&format!("&{};", &*entity)).unwrap_or_default();
            }
            (Ok(Event::Eof) | Err(_), _) => return,
            (Ok(_), _) => {}
        }
    }
}

fn new_case(element: &BytesStart, suites: &[String]) -> Case {
    let mut named = suites.iter().filter(|name| !name.is_empty()).cloned();
    let producer = named.clone().next().unwrap_or_default();
    let suite = named.next_back().unwrap_or_default();
    let (class, name) = (name(element, "classname"), name(element, "name"));
    Case { producer, suite, class, name, outcome: Outcome::Passed, output: String::new() }
}

fn name(element: &BytesStart, key: &str) -> String {
    clip(&attribute(element, key), MAX_NAME_CHARS)
}

fn attribute(element: &BytesStart, key: &str) -> String {
    let Ok(Some(found)) = element.try_get_attribute(key) else { return String::new() };
    unescape(&found.value).unwrap_or_else(|_| found.value.clone()).into_owned()
}

/// Adds a case of the report at `path` in the tree.
pub(crate) fn add(case: &Case, path: &Path, results: &mut Results) {
    let class = if case.class.is_empty() { &case.suite } else { &case.class };
    // Two modules of one build may have a class of the same name.
    let output = path.ancestors().find(|it| it.ends_with("build") || it.ends_with("target"));
    let suite = match output.and_then(Path::parent).map(Path::to_string_lossy) {
        Some(module) if !module.is_empty() => format!("{module}:{class}"),
        Some(_) | None => class.clone(),
    };
    // An argument with no `toString` of its own is shown with its address, which varies.
    let address = pattern!(r"(?:\$\$Lambda[$/0-9a-fx]*)?@[0-9a-f]{5,8}\b");
    let name = address.replace_all(case.name.strip_suffix("()").unwrap_or(&case.name), "");
    results.add(&suite, &name, case.outcome, &case.output);
}
