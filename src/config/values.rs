//! Values that check themselves as they are read, so that an error points at their line.

use std::time::Duration;

use serde::Deserialize;
pub(super) use tollgate_adapters::setup::Address;
use tollgate_workflows::LOGIN_SIGN;
use tollgate_workflows::Language;
use url::Url;

/// Declares a type that is made from the TOML value by a function that can refuse it.
macro_rules! checked {
    ($(#[$doc:meta])* $name:ident($inner:ty) from $raw:literal: $value:ident: $type:ty => $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize)]
        #[serde(try_from = $raw)]
        pub(crate) struct $name(pub(crate) $inner);

        impl TryFrom<$type> for $name {
            type Error = String;

            fn try_from($value: $type) -> Result<Self, String> {
                let checked: Result<$inner, &str> = $check;
                checked.map(Self).map_err(String::from)
            }
        }
    };
}
pub(super) use checked;

checked!(Span(Duration) from "String": text: String => match humantime::parse_duration(&text) {
    Ok(span) if (Duration::from_millis(1)..=Duration::from_hours(100 * 366 * 24)).contains(&span) => Ok(span),
    _ => Err("expected a time from \"1ms\" to \"100years\", such as \"90s\", \"24h\" or \"7days\""),
});

impl Span {
    pub(super) fn or(given: &Option<Self>, usual: Duration) -> Duration {
        given.as_ref().map_or(usual, |span| span.0)
    }
}

/// The parser's error quotes its line, which may have a password in an address.
pub(super) fn without_password(error: &str) -> String {
    let after_scheme = error.split_once("://").and_then(|(_, rest)| rest.lines().next());
    match after_scheme.and_then(|rest| rest.rsplit_once('@')) {
        Some((login, _)) => error.replace(&format!("//{login}@"), "//…@"),
        None => error.into(),
    }
}

checked!(CommandName(String) from "String": text: String => {
    let name = text.trim().trim_start_matches('/');
    let fits = name.chars().all(|c| !c.is_uppercase() && (c.is_alphanumeric() || "-_".contains(c)));
    match fits && (1..=31).contains(&name.chars().count()) {
        true => Ok(format!("/{name}")),
        false => Err("a command's name is up to 31 lower-case letters, digits, `-` and `_`"),
    }
});

checked!(Channel(String) from "String": id: String => match id == "*" || id == "dm" || is_id(&id, "CGD") {
    true => Ok(id),
    false => Err("expected \"*\", \"dm\" or a channel's id such as \"C0123\", which Slack shows at the end of the channel's details"),
});

checked!(OneChannel(String) from "String": id: String => match is_id(&id, "CG") {
    true => Ok(id),
    false => Err("expected a channel's id such as \"C0123\", which Slack shows at the end of the channel's details"),
});

checked!(Approver(String) from "String": id: String => match is_id(&id, "UWS") || id.strip_prefix(LOGIN_SIGN).is_some_and(is_login) {
    true => Ok(id),
    false => Err("expected a person's id such as \"U0123\" (in their profile: Copy member ID) or a user group's such as \"S0123\", or a login on the forge such as \"@kim\""),
});

checked!(RepoPath(String) from "String": text: String => {
    let path = text.trim().trim_start_matches("./").trim_start_matches('/');
    match path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        true => Err("expected the path of a file inside the repository, such as \"docs/glossary.md\""),
        false => Ok(path.to_owned()),
    }
});

checked!(Name(String) from "String": text: String => match text.trim() {
    name if (1..=150).contains(&name.chars().count()) && !name.contains(char::is_control) => Ok(name.to_owned()),
    _ => Err("expected a name of 1 to 150 characters"),
});

checked!(HostName(String) from "String": text: String => match url::Host::parse(text.trim()) {
    Ok(url::Host::Domain(name)) if !name.contains('*') => Ok(name.trim_end_matches('.').to_owned()),
    _ => Err("expected a host's name without scheme or port, such as \"tollgate.example.com\""),
});

checked!(Label(String) from "String": text: String => match text.trim() {
    label if (1..=50).contains(&label.chars().count()) && !label.contains(char::is_control) => Ok(label.to_owned()),
    _ => Err("a label has 1 to 50 characters, on one line"),
});

checked!(GitName(String) from "String": text: String => match Name::try_from(text) {
    Ok(Name(name)) if name.contains(char::is_alphanumeric) && !name.contains(['<', '>']) => Ok(name),
    _ => Err("expected a name of 1 to 150 characters, without the address"),
});

checked!(Email(String) from "String": text: String => {
    let is_part = |it: &str| !it.is_empty() && !it.contains(|c: char| c.is_whitespace() || c.is_control() || "<>@".contains(c));
    match text.trim().split_once('@') {
        Some((user, host)) if is_part(user) && is_part(host) => Ok(text.trim().to_owned()),
        _ => Err("expected an email address, such as \"bot@example.com\""),
    }
});

fn is_login(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[]".contains(c))
}

checked!(Login(String) from "String": text: String => match text.trim().trim_start_matches(LOGIN_SIGN) {
    name if is_login(name) => Ok(name.to_owned()),
    _ => Err("expected a login such as \"reviewer[bot]\""),
});

checked!(Reviewer(String) from "String": text: String => {
    let name = text.trim().strip_prefix('@').unwrap_or(text.trim());
    match name.splitn(2, '/').all(is_login) {
        true => Ok(name.to_owned()),
        false => Err("expected a login such as \"kim\", or a team such as \"acme/payments\""),
    }
});

checked!(Dollars(f64) from "f64": amount: f64 => match amount.is_finite() && amount >= 0.0 {
    true => Ok(amount),
    false => Err("expected an amount of US dollars, 0 or more"),
});

checked!(Cap(f64) from "f64": amount: f64 => match (0.0001..=1e9).contains(&amount) {
    true => Ok(amount),
    false => Err("expected an amount of US dollars above 0"),
});

checked!(ShellCommand(String) from "String": text: String => match text.trim() {
    command if (1..=4_000).contains(&command.chars().count()) && !command.contains('\0') => Ok(command.to_owned()),
    _ => Err("expected a shell command of 1 to 4,000 characters"),
});

checked!(CloneUrl(String) from "String": text: String => match Url::parse(text.trim()) {
    Ok(url) if url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty()) => {
        Err("an address may not hold a name or password: secrets come from the environment")
    }
    _ if text.trim().is_empty() => Err("expected a repository's address or path"),
    _ => Ok(text.trim().to_owned()),
});

/// A language's code, in any case. A region after it, as in `ko-KR` or `ko_KR`, is ignored.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct LanguageCode(pub(super) Language);

impl TryFrom<String> for LanguageCode {
    type Error = String;

    fn try_from(given: String) -> Result<Self, String> {
        let code = given.trim().split(['-', '_']).next().unwrap_or_default().to_lowercase();
        Language::from_code(&code).map_or_else(|| given.try_into(), Ok).map(Self)
    }
}

fn is_id(id: &str, first_letters: &str) -> bool {
    id.len() > 1
        && id.starts_with(|first| first_letters.contains(first))
        && id.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;
    use tollgate_cases::{cases, text};

    use super::*;

    #[test]
    fn a_language_is_read_in_any_case_and_with_any_region() {
        let read = |given: &str| LanguageCode::try_from(given.to_owned()).map(|it| it.0.code());
        for given in ["ko", "KO", "ko-KR", "ko_KR", " ko_KR.UTF-8"] {
            assert_eq!(read(given), Ok("ko"));
        }
        for given in ["", "kr", "korean", "-ko"] {
            let problem = format!("there is no language {given:?}. Write one of: \"en\", \"ko\"");
            assert_eq!(read(given), Err(problem));
        }
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn an_address_is_on_the_web_and_holds_no_secret(
            typed in r" ?(https?|HTTP|ftp):/{1,3}(u(:p)?@)?(x\.test|결제\.test|\[::1\])(:80)?[a/\\.?#@ ]{0,4}",
        ) {
            if let Ok(Address(address)) = typed.try_into() {
                let rest = address.strip_prefix("http://").or(address.strip_prefix("https://"));
                prop_assert!(!rest.unwrap().split('/').next().unwrap().contains('@'));
                prop_assert!(!address.contains(['?', '#', ' ']) && !address.ends_with('/'));
            }
        }

        #[test]
        fn a_span_is_what_it_says_or_out_of_range(
            count in (any::<u64>(), 0..64u32).prop_map(|(count, shift)| count >> shift),
            (unit, ms) in prop::sample::select(&[("ms", 1), ("s", 1_000), ("days", 86_400_000)][..]),
        ) {
            let span = Span::try_from(format!("{count}{unit}")).ok().map(|it| it.0.as_millis());
            let said = u128::from(count) * ms;
            prop_assert_eq!(span, (1..=36_600 * 86_400_000).contains(&said).then_some(said));
        }

        #[test]
        fn a_path_stays_inside_the_repository(typed in prop_oneof![r"(\.|\.\.|/|/|a| ){0,8}", text()]) {
            if let Ok(RepoPath(path)) = typed.try_into() {
                let mut parts = Path::new(&path).components();
                prop_assert!(!path.is_empty() && parts.all(|it| matches!(it, Component::Normal(_))));
            }
        }

        #[test]
        fn an_id_is_taken_only_as_slack_writes_it(id in "[A-Z0-9]{2,10}", flaw in "[^A-Z0-9]") {
            prop_assert_eq!(Channel::try_from(id.clone()).is_ok(), id.starts_with(['C', 'G', 'D']));
            prop_assert_eq!(Approver::try_from(id.clone()).is_ok(), id.starts_with(['U', 'W', 'S']));
            let flawed = id + &flaw;
            prop_assert!(Channel::try_from(flawed.clone()).is_err() && Approver::try_from(flawed).is_err());
        }

        #[test]
        fn a_command_is_one_slash_and_one_short_word(typed in prop_oneof!["/{0,2}[a-z_결-]{0,34}", text()]) {
            if let Ok(CommandName(name)) = typed.try_into() {
                prop_assert!(name.rfind('/') == Some(0) && (2..=32).contains(&name.chars().count()));
                prop_assert!(!name.contains(char::is_whitespace) && name == name.to_lowercase());
            }
        }

        #[test]
        fn a_name_or_label_is_one_short_line(typed in text()) {
            let name = Name::try_from(typed.clone()).map(|it| (it.0, 150));
            for (taken, max) in name.into_iter().chain(Label::try_from(typed).map(|it| (it.0, 50))) {
                prop_assert!((1..=max).contains(&taken.chars().count()));
                prop_assert!(!taken.contains(char::is_control));
            }
        }

        #[test]
        fn dollars_are_a_real_amount(amount in prop::num::f64::ANY) {
            prop_assert_eq!(Dollars::try_from(amount).is_ok(), (0.0..=f64::MAX).contains(&amount));
        }
    }
}
