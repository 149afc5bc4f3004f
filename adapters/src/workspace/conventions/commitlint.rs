//! The rules of a commitlint config, as far as they are written out in it or in a preset that we know.
//! One that the file computes is left to the agent, who is shown the file.

use serde_json::{Value, json};
use tollgate_events::conventions::CommitRule;
use tollgate_workflows::delivery::ChangeKind;

use super::literal::Script;

/// With another format of header, only these still mean what we take them for.
const FOR_ANY_HEADER: [&str; 2] = ["header-max-length", "body-max-line-length"];
const FOR_THE_USUAL_HEADER: [&str; 10] = [
    "type-empty",
    "type-enum",
    "scope-enum",
    "scope-empty",
    "scope-case",
    "subject-max-length",
    "subject-case",
    "subject-full-stop",
    "header-full-stop",
    "body-empty",
];

pub(super) fn rules(path: &str, source: &str) -> Vec<CommitRule> {
    let may_be_yaml = [".yaml", ".yml", "rc"].iter().any(|ending| path.ends_with(ending));
    let yaml = may_be_yaml.then(|| serde_saphyr::from_str::<Value>(source).ok()).flatten();
    let script = Script::new(source);
    let setting = |name: &str| match &yaml {
        Some(config) => config.get(name).or(config["rules"].get(name)).cloned(),
        None => script.property(name),
    };
    let presets = setting("extends").unwrap_or_default().to_string();
    let has_own_header = source.contains("headerPattern") || presets.contains("gitmoji");
    let usual = FOR_THE_USUAL_HEADER.iter().filter(|_| !has_own_header);
    let mut rules = Vec::new();
    for name in usual.chain(&FOR_ANY_HEADER) {
        let found = setting(name).or_else(|| of_preset(&presets, name));
        for rule in found.map(|it| converted(name, &it)).unwrap_or_default() {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
    }
    rules
}

/// The rules of `@commitlint/config-conventional`, for a tool that uses it with no config.
pub(super) fn conventional() -> Vec<CommitRule> {
    rules("", "extends: 'config-conventional'")
}

fn of_preset(presets: &str, name: &str) -> Option<Value> {
    let is_angular = presets.contains("config-angular");
    if !is_angular && !presets.contains("config-conventional") {
        return None;
    }
    let types = ChangeKind::all().filter(|kind| !(is_angular && *kind == ChangeKind::Chore));
    Some(match name {
        "type-empty" => json!([2, "never"]),
        "type-enum" => json!([2, "always", Vec::from_iter(types.map(ChangeKind::name))]),
        "subject-case" => json!([2, "never", ["sentence-case"]]),
        "subject-full-stop" => json!([2, "never", "."]),
        "header-max-length" => json!([2, "always", if is_angular { 72 } else { 100 }]),
        "scope-case" if is_angular => json!([2, "always", "lower-case"]),
        "body-max-line-length" if !is_angular => json!([2, "always", 100]),
        _ => return None,
    })
}

/// Only an error fails the lint, so a warning is no rule.
fn converted(name: &str, setting: &Value) -> Vec<CommitRule> {
    if setting[0] != 2 {
        return Vec::new();
    }
    let (is_always, value) = (setting[1] != "never", &setting[2]);
    let names: Option<Vec<String>> = match value {
        Value::String(name) => Some(vec![name.clone()]),
        list => serde_json::from_value(list.clone()).ok(),
    };
    let names = names.filter(|names| !names.is_empty());
    let has = |case: &str| names.iter().flatten().any(|it| it.replace('-', "") == case);
    let is_only = |case| has(case) && names.as_ref().is_some_and(|names| names.len() == 1);
    let rule = match (name, is_always) {
        ("type-enum", true) => {
            return [CommitRule::Conventional]
                .into_iter()
                .chain(names.map(CommitRule::Types))
                .collect();
        }
        ("type-empty", false) => Some(CommitRule::Conventional),
        ("scope-enum", true) => names.map(CommitRule::Scopes),
        ("scope-empty", false) => Some(CommitRule::NeedsScope),
        ("scope-empty", true) => Some(CommitRule::NoScope),
        ("scope-case", true) if is_only("lowercase") || is_only("kebabcase") => {
            Some(CommitRule::LowerCaseScope)
        }
        ("subject-case", false) if has("sentencecase") => Some(CommitRule::LowerCaseStart),
        ("subject-case", true) if is_only("lowercase") => Some(CommitRule::AllLowerCase),
        ("subject-case", true) if is_only("sentencecase") => Some(CommitRule::UpperCaseStart),
        ("subject-full-stop" | "header-full-stop", false) => Some(CommitRule::NoFullStop),
        ("body-empty", false) => Some(CommitRule::NeedsBody),
        ("header-max-length", _) => value.as_u64().map(CommitRule::MaxHeader),
        ("subject-max-length", _) => value.as_u64().map(CommitRule::MaxSubject),
        ("body-max-line-length", _) => value.as_u64().map(CommitRule::MaxBodyLine),
        _ => None,
    };
    Vec::from_iter(rule)
}

#[cfg(test)]
mod tests {
    use CommitRule::*;
    use proptest::prelude::*;
    use tollgate_cases::cases;

    use super::*;

    fn names(all: &[&str]) -> Vec<String> {
        all.iter().map(|it| it.to_string()).collect()
    }

    #[test]
    fn one_config_gives_the_same_rules_in_every_format() {
        let yaml = "extends: ['@commitlint/config-conventional']\nrules:\n  type-enum:\n    - 2\n    - always\n    \
                    - [feat, fix]\n  scope-enum: [2, always, [api, web]]\n  subject-case: [0]\n  \
                    header-max-length: [2, always, 72]\n  body-max-line-length: [1, always, 80]\n";
        let json = serde_saphyr::from_str::<Value>(yaml).unwrap().to_string();
        let typescript = "import { RuleConfigSeverity as S } from '@commitlint/types'\n\
            const apps = ['web'] as const\nconst scopes: string[] = [`api`, ...apps];\n\
            // 'type-enum': [0],\nexport default {\n extends: [\"@commitlint/config-conventional\"],\n rules: {\n\
            'type-enum': [S.Error, 'always', [\n'feat', // It's new.\n'fix', /* old */\n]],\n\
            'scope-enum': [2, 'always', scopes], 'subject-case': [S.Disabled],\n\
            'header-max-length': [2, 'always', 72], 'body-max-line-length': [1, 'always', 80] } }";
        let (types, scopes) = (Types(names(&["feat", "fix"])), Scopes(names(&["api", "web"])));
        for (path, source) in [
            (".commitlintrc.yml", yaml),
            (".commitlintrc", yaml),
            (".commitlintrc", &json),
            ("package.json", &json),
            ("commitlint.config.ts", typescript),
        ] {
            let wanted = [Conventional, types.clone(), scopes.clone(), NoFullStop, MaxHeader(72)];
            assert_eq!(rules(path, source), wanted, "{path}");
        }
    }

    #[test]
    fn what_is_computed_or_of_another_format_is_not_guessed() {
        let with = |more: &str| {
            rules("a.js", &format!("extends: '@commitlint/config-conventional', {more}"))
        };
        for types in ["[...base, 'deps']", "Object.keys(types)", "['a'].concat(more)", "[`${a}`]"] {
            let found = with(&format!("'type-enum': [2, 'always', {types}]"));
            assert!(
                found.contains(&Conventional) && !found.iter().any(|it| matches!(it, Types(_))),
                "{types}"
            );
        }
        assert_eq!(
            with("parserOpts: { headerPattern: /^\\[(\\w+)\\] (.*)$/ }"),
            [MaxHeader(100), MaxBodyLine(100)]
        );
        assert_eq!(rules("a.js", "module.exports = { extends: ['@acme/commitlint'] }"), []);
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn no_script_gives_a_type_that_it_does_not_hold(
            source in r"(const a = |a|\[|\]|\.\.\.|,|'x'|`| as |const|\(|\}|/\*|\n){0,25}",
        ) {
            let whole = format!("'type-enum': [2, 'always', {source}");
            for rule in rules("a.js", &whole) {
                if let Types(types) = rule {
                    prop_assert!(types.iter().all(|it| whole.contains(it)));
                }
            }
        }
    }
}
