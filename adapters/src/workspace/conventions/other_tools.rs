//! The rules of the tools that teams use in place of a commitlint config.

use std::sync::LazyLock;

use itertools::chain;
use regex::Regex;
use serde_json::Value;
use tollgate_events::conventions::CommitRule;
use tollgate_workflows::markdown::compile;

use super::commitlint;

/// The paths are in lower case.
pub(super) static FILES: LazyLock<Regex> = LazyLock::new(|| {
    let yaml = r"(\.github/workflows/[^/]+|\.github/semantic|\.pre-commit-config|\.gitlab-ci|\.?lefthook)\.ya?ml";
    compile(&format!(
        r"^({yaml}|\.husky/commit-msg|\.gitlint|\.?cz\.toml|cog\.toml|pyproject\.toml)$"
    ))
});

pub(super) fn rules(path: &str, text: &str) -> Vec<CommitRule> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?m)^\s*#.*$"));
    let active = COMMENT.replace_all(text, "");
    let yaml = || serde_saphyr::from_str::<Value>(text).unwrap_or_default();
    let has_commitizen = active.contains("[tool.commitizen]") && !active.contains("cz_customize");
    match path {
        ".gitlint" => of_gitlint(&active),
        ".github/semantic.yml" | ".github/semantic.yaml" => of_title_check(&yaml()),
        _ if active.contains("action-semantic-pull-request") => {
            let workflow = yaml();
            let jobs = workflow["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values());
            let mut steps = jobs.filter_map(|job| job["steps"].as_array()).flatten();
            let step = steps.find(|step| step["uses"].to_string().contains("action-semantic"));
            step.map(|step| of_title_check(&step["with"])).unwrap_or_default()
        }
        _ if active.contains("commitlint-github-action") => commitlint::conventional(),
        _ if path == "cog.toml" || has_commitizen || active.contains("conventional-pre-commit") => {
            vec![CommitRule::Conventional]
        }
        _ if active.contains("config-conventional") => commitlint::conventional(),
        _ => Vec::new(),
    }
}

/// The GitHub Action and the App that check titles have the same keys.
fn of_title_check(settings: &Value) -> Vec<CommitRule> {
    if settings["enabled"] == false || settings.get("headerPattern").is_some() {
        return Vec::new();
    }
    let list = |key: &str| {
        let names: Vec<String> = match &settings[key] {
            Value::String(lines) => lines.split_whitespace().map(String::from).collect(),
            list => serde_json::from_value(list.clone()).ok()?,
        };
        // An entry can be a pattern, and then the list says too little.
        let is_word = |it: &String| it.chars().all(|c| c.is_alphanumeric() || "-_/".contains(c));
        (!names.is_empty() && names.iter().all(is_word)).then_some(names)
    };
    let needs_scope = settings["requireScope"] == true || settings["requireScope"] == "true";
    let wants_lower_case = settings["subjectPattern"].to_string().contains("(?![A-Z])");
    Vec::from_iter(chain!(
        [CommitRule::Conventional],
        list("types").map(CommitRule::Types),
        list("scopes").map(CommitRule::Scopes),
        needs_scope.then_some(CommitRule::NeedsScope),
        wants_lower_case.then_some(CommitRule::LowerCaseStart),
    ))
}

/// gitlint's rules are on unless its INI file turns them off, by their name or their id.
fn of_gitlint(file: &str) -> Vec<CommitRule> {
    let setting = |section: &str, key: &str| {
        let lines = file.lines().skip_while(|line| line.trim() != format!("[{section}]")).skip(1);
        let pairs =
            lines.take_while(|line| !line.starts_with('[')).filter_map(|it| it.split_once('='));
        pairs.filter(|(name, _)| name.trim() == key).map(|(_, value)| value.trim()).next()
    };
    let listed = |section, key| {
        let names = setting(section, key).into_iter().flat_map(|list| list.split(','));
        Vec::from_iter(names.map(|name| name.trim().to_owned()))
    };
    let names =
        |key, name: &str, id: &str| listed("general", key).iter().any(|it| it == name || it == id);
    let limit = |name, id, usual| {
        let given = setting(name, "line-length").and_then(|it| it.parse().ok());
        (!names("ignore", name, id)).then_some(given.unwrap_or(usual))
    };
    let conventional = "contrib-title-conventional-commits";
    let types = Some(listed(conventional, "types")).filter(|types| !types.is_empty());
    Vec::from_iter(chain!(
        names("contrib", conventional, "CT1").then_some(CommitRule::Conventional),
        types.map(CommitRule::Types),
        limit("title-max-length", "T1", 72).map(CommitRule::MaxHeader),
        limit("body-max-line-length", "B1", 80).map(CommitRule::MaxBodyLine),
        (!names("ignore", "title-trailing-punctuation", "T3")).then_some(CommitRule::NoFullStop),
        (!names("ignore", "body-is-missing", "B6")).then_some(CommitRule::NeedsBody),
    ))
}

#[cfg(test)]
mod tests {
    use CommitRule::*;

    use super::*;

    #[test]
    fn each_tool_gives_its_rules_and_a_comment_gives_none() {
        let action = "jobs:\n  title:\n    steps:\n      - uses: amannn/action-semantic-pull-request@v5\n        \
                      with:\n          types: |\n            fix\n          scopes: |\n            SHOP-\\d+\n          \
                      requireScope: true\n";
        let gitlint =
            "[general]\nignore = B6, body-max-line-length\n\n[title-max-length]\nline-length=50\n";
        for (path, text, wanted) in [
            (
                ".github/workflows/pr.yml",
                action,
                vec![Conventional, Types(vec!["fix".into()]), NeedsScope],
            ),
            (".gitlint", gitlint, vec![MaxHeader(50), NoFullStop]),
            ("pyproject.toml", "[tool.commitizen]\nversion = \"1\"\n", vec![Conventional]),
            ("pyproject.toml", "[project]\nname = \"shop\"\n", vec![]),
            (".pre-commit-config.yaml", "repos:\n  # - id: conventional-pre-commit\n", vec![]),
        ] {
            assert!(FILES.is_match(path));
            assert_eq!(rules(path, text), wanted, "{path}");
        }
    }
}
