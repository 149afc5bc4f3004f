//! The text of a first config.

use itertools::Itertools;
use tollgate_adapters::model::Provider;
use tollgate_adapters::registry;
use tollgate_workflows::effect::BuildCommands;
use toml::Value;

use super::project::Project;
use crate::config::{KnownAgent, variable};

const MODELS: [&str; 4] =
    ["gpt-6.1-terra", "claude-sonnet-5-5", "anthropic/claude-sonnet-5.5", "gemini-3-flash-preview"];

const NO_COMMANDS: &str = r#"setup = []                      # run before the checks, such as "npm ci"
checks = []                     # such as "npm test"; without any, every pull request is a draft"#;

const NO_AGENT: &str = r#"# [agents.default]              # without an agent, the flow ends at the issue
# kind = "claude"               # or "codex""#;

pub(super) fn for_service(project: &Project, by_http: bool) -> String {
    let (name, forge) = match &project.hosted {
        Some((name, forge)) => (name, format!("\"{forge}\"")),
        None => {
            let keys = registry::hosted_forges().map(|(it, _)| registry::forge(it).key);
            let others = String::from_iter(keys.map(|key| format!(" or \"{key}\"")));
            let hint = format!("{others}, with a name such as \"acme/shop\"");
            (&project.name, local_forge(project, &hint))
        }
    };
    // OPENAI_API_KEY is also the model's, so it does not say that Codex is wanted.
    let agent = Some(KnownAgent::CLAUDE).filter(KnownAgent::has_key);
    let values = [
        ("mode", if by_http { "http" } else { "socket" }),
        ("webhooks", if by_http { "\n[webhooks]\nlisten = \"127.0.0.1:7879\"\n" } else { "" }),
        ("model", model_with_key().unwrap_or(MODELS[0])),
        ("agent", &agent_section(agent)),
        ("name", &quoted(name)),
        ("forge", &forge),
        ("commands", &found_or_empty(project)),
    ];
    fill(include_str!("tollgate.toml"), &values)
}

/// It has an agent in any case, since nothing else can be done from an issue.
pub(super) fn for_issues(project: &Project) -> String {
    let example = ("acme/shop".to_owned(), registry::forge(Default::default()).key);
    let (name, forge) = project.hosted.clone().unwrap_or(example);
    let values: [(_, &str); _] = [
        ("agent", &agent_section(KnownAgent::installed().or(Some(KnownAgent::CLAUDE)))),
        ("name", &quoted(&name)),
        ("forge", &quoted(forge)),
        ("commands", &found_or_empty(project)),
    ];
    fill(include_str!("issues.toml"), &values)
}

fn found_or_empty(project: &Project) -> String {
    let empty = || {
        format!(
            "# Without these two keys, each delivery looks for the commands itself.\n{NO_COMMANDS}"
        )
    };
    project.found_commands().map_or_else(empty, commands)
}

/// It turns on nothing that needs an account, or a key that is not set.
pub(super) fn for_terminal(project: &Project) -> String {
    let model = |name| {
        format!("{:32}# without it, your own words fill the issue\nname = \"{name}\"", "[model]")
    };
    let commands = project.found_commands().map(commands).unwrap_or_else(|| {
        let commands = commented_out(NO_COMMANDS);
        format!("# Until you set these, each delivery looks for the commands itself.\n{commands}")
    });
    let values: [(_, &str); _] = [
        ("model", &model_with_key().map_or(commented_out(&model(MODELS[0])), model)),
        ("agent", &agent_section(KnownAgent::installed())),
        ("name", &quoted(&project.name)),
        ("forge", &local_forge(project, " issues and pull requests are files in the data folder")),
        ("commands", &commands),
    ];
    fill(include_str!("terminal.toml"), &values)
}

/// Replaces each `<<name>>` in one pass, so that nothing in a value is taken for a name.
pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let filled = template.split("<<").map(|part| {
        let named = values.iter().find_map(|(name, value)| {
            Some(format!("{value}{}", part.strip_prefix(name)?.strip_prefix(">>")?))
        });
        named.unwrap_or(part.into())
    });
    filled.collect()
}

pub(super) fn commands(BuildCommands { setup, checks }: &BuildCommands) -> String {
    let list = |commands: &[String]| match commands {
        [] => "[]".into(),
        [only] => format!("[{}]", quoted(only)),
        _ => format!("[\n{}]", commands.iter().map(|it| format!("    {},\n", quoted(it))).join("")),
    };
    format!("setup = {}\nchecks = {}", list(setup), list(checks))
}

/// The value of `forge`, and the line that says where the repository is if that needs saying.
fn local_forge(project: &Project, comment: &str) -> String {
    let path = project.elsewhere.as_ref().map(|path| quoted(&path.display().to_string()));
    let path = path.map(|path| format!("\nclone_url = {path}")).unwrap_or_default();
    format!("{:24}#{comment}{path}", "\"local\"")
}

fn agent_section(agent: Option<KnownAgent>) -> String {
    agent.map_or(NO_AGENT.into(), |agent| format!("[agents.default]\nkind = \"{}\"", agent.name))
}

/// Of the first provider whose key is set.
fn model_with_key() -> Option<&'static str> {
    let key = |model: &str| variable(Provider::of_name(model).key_variable());
    MODELS.into_iter().find(|model| key(model).is_some_and(|key| !key.trim().is_empty()))
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn commented_out(text: &str) -> String {
    text.lines().map(|line| format!("# {line}")).join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tollgate_cases::{cases, text};

    use super::*;

    fn command() -> impl Strategy<Value = String> {
        prop_oneof![text(), r#"(['"\\\n\r\t#\[\],]|'{3}|"{3}|<<name>>|<<commands>>|\x1b| a){1,8}"#]
    }

    proptest! {
        #![proptest_config(cases(128))]

        #[test]
        fn any_name_and_commands_are_read_back_as_they_were_found(
            name in command(),
            setup in vec(command(), 0..3),
            checks in vec(command(), 1..4),
        ) {
            let commands = Ok(BuildCommands { setup: setup.clone(), checks: checks.clone() });
            let elsewhere = Some(name.clone().into());
            let project = Project { name: name.clone(), elsewhere, hosted: None, commands };
            for text in [for_service(&project, false), for_terminal(&project)] {
                let config: Value = toml::from_str(&text).unwrap();
                let repo = &config["repos"][0];
                prop_assert_eq!([repo["name"].as_str(), repo["clone_url"].as_str()], [Some(&*name); 2]);
                prop_assert_eq!(&repo["setup"], &Value::from(setup.clone()));
                prop_assert_eq!(&repo["checks"], &Value::from(checks.clone()));
            }
        }
    }
}
