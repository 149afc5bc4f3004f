//! The names by which a glossary's heading is known. `1. Wallet BC (지갑)` is `Wallet` and `지갑`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::markdown::compile;

/// An anchor, an emoji by its name or as a keycap, and the selector that follows many other emoji.
static DECORATION: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\{#[^}]*\}|:[a-z0-9_+-]+:|.\x{FE0F}?\x{20E3}|\x{FE0F}"));
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| compile(r"[()\[\]（）【】:：/|·—–]|\s-+\s"));
/// As in `2.1`, `1.Wallet`, `IV.`, `BC-3` and `제1장`, but not in `3D models`.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^[^\p{L}\d]*(?:(?:(?i:bc|part|chapter|context)|제)?[\s#-]*\d+(?:[.-]\d+)*(?:[.장]|\s|$)|(?:[IVX]+|[A-Z])(?:\.\s|$))",
    )
});

/// These say that a heading is a context's. They are no part of its name.
const MARKERS: &str = "bc context contexts 컨텍스트 콘텍스트 컨텍스트들";
/// Nor are these, at its end.
const FILLERS: &str = "bounded domain subdomain module 바운디드 도메인 서브도메인 하위도메인 모듈";
/// In brackets or after a dash, these say what kind of context it is, and not which.
const KINDS: &str = "core supporting generic legacy deprecated new 핵심 지원 일반 범용 신규";
/// The other parts of a glossary, written as their names' keys are.
const NO_CONTEXTS: &str = "glossary encyclopedia overview introduction tableofcontent contextmap \
    ubiquitouslanguage 개요 목차 소개 용어집 용어사전 컨텍스트맵 유비쿼터스언어";
/// A name of one syllable is too short to count as the start of any other word.
const PARTICLES: &str = "이 가 은 는 을 를 의 에 도 만 와 과 로 으로 에서 에는 에도";

/// A heading, or a name that a model has given.
pub struct ContextName {
    /// Its names without case, spaces and plural. The first is the main one.
    keys: Vec<String>,
    is_marked: bool,
}

impl ContextName {
    pub fn new(heading: &str) -> Self {
        let (mut keys, mut is_marked) = (Vec::new(), false);
        for part in SEPARATOR.split(&DECORATION.replace_all(heading, " ")) {
            let all = words(&NUMBER.replace(part, ""));
            let is_marker = |word: &String| is_among(MARKERS, word);
            // `Context map` is no context, but `BC Wallet` is.
            let is_a_map = is_among(NO_CONTEXTS, &key(&all));
            is_marked |= all.iter().any(is_marker) && !is_a_map;
            for mut name in all.split(is_marker).filter(|_| !is_a_map) {
                while let [rest @ .., last] = name
                    && is_among(FILLERS, last)
                {
                    name = rest;
                }
                let is_kind = !keys.is_empty() && is_among(KINDS, &key(name));
                keys.extend((!is_kind).then(|| key(name)));
                keys.extend(translations(name, part).into_iter().flatten());
            }
        }
        keys.retain(|key| key.len() > 1 && !is_among(NO_CONTEXTS, key));
        let keys = Vec::from_iter(keys.into_iter().unique());
        Self { is_marked: is_marked && !keys.is_empty(), keys }
    }

    /// Whether it calls itself a context, as `Wallet BC` does.
    pub fn is_marked(&self) -> bool {
        self.is_marked
    }

    /// It is empty for a heading such as `Overview`, which names nothing.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }
}

/// The place of the heading that a model's name stands for.
pub(super) fn find(headings: &[String], name: &str) -> Option<usize> {
    let wanted = ContextName::new(name).keys;
    let fit = |heading: &String| {
        let keys = ContextName::new(heading).keys;
        let shared = Vec::from_iter(wanted.iter().filter(|key| keys.contains(key)));
        // A shared aside, as in `Export (card)`, is not enough. A translation is.
        let is_same = shared.iter().any(|key| wanted.first() == Some(*key) || has_own_script(key));
        is_same.then(|| (keys == wanted, shared.len(), keys.first() == wanted.first()))
    };
    let exact = headings.iter().position(|it| it.to_lowercase() == name.trim().to_lowercase());
    let fits = headings.iter().enumerate().filter_map(|(place, it)| Some((place, fit(it)?)));
    exact.or_else(|| fits.rev().max_by_key(|(_, fit)| *fit).map(|(place, _)| place))
}

/// The places of the headings that a text names.
pub fn named_in(headings: &[String], text: &str) -> Vec<usize> {
    let words = words(text);
    let all = Vec::from_iter(headings.iter().map(|heading| ContextName::new(heading).keys));
    // An aside that several have, such as the name of their team, tells none from the others.
    let asides = all.iter().flat_map(|keys| keys.iter().skip(1)).counts();
    let is_own = |key: &&String| asides.get(key) == Some(&1);
    let is_named = |keys: &Vec<String>| {
        let mut own = keys.first().into_iter().chain(keys.iter().skip(1).filter(is_own));
        own.any(|key| holds(&words, key))
    };
    all.iter().positions(is_named).collect()
}

/// People write `주문 관리` and `주문관리`, or `check-out` and `checkout`, so spaces do not count.
fn holds(words: &[String], key: &str) -> bool {
    (0..words.len()).any(|start| {
        let mut joined = String::new();
        for word in words.iter().skip(start) {
            joined += word;
            if singular(&joined) == key {
                return true;
            }
            if joined.len() >= key.len() {
                break;
            }
        }
        // These scripts attach particles and other nouns, or have no spaces at all.
        match (has_own_script(key), key.chars().count()) {
            (false, _) => false,
            (true, 1) => joined.strip_prefix(key).is_some_and(|rest| is_among(PARTICLES, rest)),
            (true, _) => {
                joined.starts_with(key) || words.get(start).is_some_and(|it| it.contains(key))
            }
        }
    })
}

/// The two names in `지갑 Wallet`. The letters in `API 게이트웨이` are only a part of one name.
fn translations(name: &[String], typed: &str) -> Option<[String; 2]> {
    let runs = name.chunk_by(|a, b| has_own_script(a) == has_own_script(b));
    let (first, second) = runs.collect_tuple()?;
    typed.contains(char::is_lowercase).then(|| [key(first), key(second)])
}

/// In lower case. `WalletService` is two, and so is `Wallet에`.
fn words(text: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| compile(r"[\p{L}\p{M}\d]+"));
    let belong_together = |a: &char, b: &char| {
        is_own_script(*a) == is_own_script(*b) && !(a.is_lowercase() && b.is_uppercase())
    };
    let mut words = Vec::new();
    for found in WORD.find_iter(text) {
        let chars = Vec::from_iter(found.as_str().chars());
        words
            .extend(chars.chunk_by(belong_together).map(|it| String::from_iter(it).to_lowercase()));
    }
    // As in `지갑컨텍스트`.
    let split = |word: String| match word.strip_suffix("컨텍스트").filter(|it| !it.is_empty()) {
        Some(name) => vec![name.to_owned(), "컨텍스트".to_owned()],
        None => vec![word],
    };
    words.into_iter().flat_map(split).collect()
}

fn key(words: &[String]) -> String {
    singular(&words.concat())
}

fn singular(word: &str) -> String {
    let endings = [("sses", "ss"), ("ss", "ss"), ("ies", "y"), ("s", "")];
    let changed = endings.iter().find_map(|(ending, singular)| {
        Some(format!("{}{singular}", word.strip_suffix(ending).filter(|stem| stem.len() > 2)?))
    });
    changed.unwrap_or_else(|| word.into())
}

/// Korean, Japanese and Chinese.
fn is_own_script(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11FF}' | '\u{3040}'..='\u{D7FF}')
}

fn has_own_script(word: &str) -> bool {
    word.contains(is_own_script)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}
