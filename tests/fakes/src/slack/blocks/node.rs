//! A place in a payload, with the checks that the rules are written in. A failed check names the
//! place by its JSON pointer, as Slack's errors do.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::Value;

pub(super) type Checked = Result<(), String>;

pub(super) struct Node<'a> {
    pub(super) value: &'a Value,
    pointer: String,
}

impl<'a> Node<'a> {
    pub(super) fn root(name: &str, value: &'a Value) -> Self {
        Self { value, pointer: format!("/{name}") }
    }

    pub(super) fn at(&self, key: &str) -> Self {
        Self { value: &self.value[key], pointer: format!("{}/{key}", self.pointer) }
    }

    pub(super) fn kind(&self) -> &'a str {
        super::string(&self.value["type"])
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.value.get(key).is_some()
    }

    pub(super) fn ensure(&self, holds: bool, otherwise: &str) -> Checked {
        if holds { Ok(()) } else { Err(format!("{otherwise} [json-pointer:{}]", self.pointer)) }
    }

    pub(super) fn unsupported(&self) -> Checked {
        self.ensure(false, &format!("unsupported type here: {}", self.value["type"]))
    }

    /// Checks `key` if it is there. A null is there, and Slack refuses it.
    pub(super) fn optional(&self, key: &str, check: impl FnOnce(Self) -> Checked) -> Checked {
        if self.has(key) { check(self.at(key)) } else { Ok(()) }
    }

    /// An object with no other keys than these, which are separated by spaces.
    pub(super) fn only(&self, keys: &str) -> Checked {
        self.ensure(self.value.is_object(), "must be an object")?;
        self.value.as_object().into_iter().flatten().try_for_each(|(key, _)| {
            let allowed = keys.split_whitespace().any(|allowed| allowed == key);
            self.ensure(allowed, &format!("invalid additional property: {key}"))
        })
    }

    pub(super) fn string(&self, length: RangeInclusive<usize>) -> Checked {
        self.ensure(self.value.is_string(), "must be a string")?;
        self.count(super::string(self.value).chars().count(), length, "characters")
    }

    pub(super) fn one_of(&self, allowed: &[&str]) -> Checked {
        let holds = allowed.contains(&super::string(self.value));
        self.ensure(holds, &format!("must be one of {allowed:?}"))
    }

    pub(super) fn integer(&self, range: RangeInclusive<u64>) -> Checked {
        let holds = self.value.as_u64().is_some_and(|number| range.contains(&number));
        self.ensure(holds, &format!("must be an integer in {range:?}"))
    }

    /// Each of these keys, separated by spaces, is absent or a boolean.
    pub(super) fn flags(&self, keys: &str) -> Checked {
        keys.split_whitespace().try_for_each(|key| {
            self.optional(key, |flag| flag.ensure(flag.value.is_boolean(), "must be a boolean"))
        })
    }

    pub(super) fn each(
        &self,
        length: RangeInclusive<usize>,
        check: impl Fn(Self) -> Checked,
    ) -> Checked {
        self.ensure(self.value.is_array(), "must be an array")?;
        let items = super::list(self.value);
        self.count(items.len(), length, "items")?;
        items.iter().enumerate().try_for_each(|(index, value)| {
            check(Self { value, pointer: format!("{}/{index}", self.pointer) })
        })
    }

    /// No two items of this array have the same `key`.
    pub(super) fn distinct(&self, key: &str) -> Checked {
        let mut seen = HashSet::new();
        let mut ids = super::list(self.value).iter().filter_map(|item| item[key].as_str());
        ids.try_for_each(|id| self.ensure(seen.insert(id), &format!("{key} `{id}` already exists")))
    }

    pub(super) fn count(
        &self,
        count: usize,
        allowed: RangeInclusive<usize>,
        unit: &str,
    ) -> Checked {
        self.ensure(count >= *allowed.start(), "must not be empty")?;
        self.ensure(count <= *allowed.end(), &format!("{count} {unit}, over {}", allowed.end()))
    }

    pub(super) fn plain_text(&self, limit: usize) -> Checked {
        self.at("type").one_of(&["plain_text"])?;
        self.any_text(limit)
    }

    pub(super) fn any_text(&self, limit: usize) -> Checked {
        self.at("type").one_of(&["plain_text", "mrkdwn"])?;
        self.only(if self.kind() == "mrkdwn" { "type text verbatim" } else { "type text emoji" })?;
        self.flags("verbatim emoji")?;
        self.at("text").string(1..=limit)
    }
}
