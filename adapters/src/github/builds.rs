//! `doctor`'s check that a repository's build targets can be started.

use serde_json::Value;
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::conversation::BuildTarget;
use tollgate_workflows::effect::Fallible;

use super::{GitHub, permissions, triggers};
use crate::forge::ContentsApi;
use crate::network::unless;
use crate::{Finding, Level, text};

pub(super) async fn check(github: &GitHub, policy: &RepoPolicy) -> Vec<Finding> {
    let (repo, mut findings) = (&policy.repo.name, Vec::new());
    if !policy.builds.is_empty() {
        let finding = permission(github, repo).await;
        findings.push(finding.unwrap_or_else(|failure| Level::Failure.of(repo, failure)));
    }
    for (name, target) in &policy.builds {
        let path = format!(".github/workflows/{}", target.workflow);
        let (level, verdict) = match github.file(repo, &path).await {
            Ok(Some(file)) => verdict(&text::decode_lossy(&file), target),
            Ok(None) => (
                Level::Failure,
                "It is not on the default branch. Add it, or correct `workflow`.".into(),
            ),
            Err(failure) => (Level::Failure, failure.to_string()),
        };
        let text = format!("The build {name} runs {path}. {verdict}");
        findings.push(level.of(repo, text.trim_end()));
    }
    findings
}

async fn permission(github: &GitHub, repo: &str) -> Fallible<Finding> {
    let (has_it, all_well, remedy) = if github.is_app {
        let has_it = permissions::of_app(github, repo).await?["actions"] == "write";
        (has_it, "Builds can be started.", permissions::GIVE_TO_APP)
    } else {
        let read = |path: &str| github.call(repo, "answer".into(), path);
        let may_push = read("").json::<Value>().await?["permissions"]["push"] != false;
        let runs = unless(&[403], read("/actions/runs?per_page=1").send().await)?;
        let all_well = "Builds can be followed. GitHub does not say whether the token has Actions \
                        (write), which starting one needs.";
        let remedy = "Give it to the token, and write access to its owner.";
        (may_push && runs.is_some(), all_well, remedy)
    };
    let problem =
        format!("Without the permission Actions (write), no build can be started. {remedy}");
    Ok(if has_it { Level::Ok.of(repo, all_well) } else { Level::Failure.of(repo, problem) })
}

fn verdict(file: &str, target: &BuildTarget) -> (Level, String) {
    let Some(events) = triggers::events(file) else {
        return (Level::Warning, "Its triggers are not understood. Check its `on`.".into());
    };
    let Some((_, dispatch)) = events.iter().find(|(name, _)| name == "workflow_dispatch") else {
        let problem = "It cannot be started. Add `workflow_dispatch` to its `on`.";
        return (Level::Failure, problem.into());
    };
    let (declared, mut problems) = (&dispatch["inputs"], Vec::new());
    for (name, values) in &target.inputs {
        let Some(input) = declared.get(name) else {
            problems.push(format!("It declares no input {name}."));
            continue;
        };
        let Some(options) = input["options"].as_array() else { continue };
        let word = |it: &Value| it.as_str().map_or_else(|| it.to_string(), String::from);
        let options = Vec::from_iter(options.iter().map(word));
        let refused = values.iter().filter(|value| !options.contains(value));
        problems.extend(refused.map(|value| format!("Its input {name} has no option {value}.")));
    }
    for (name, input) in declared.as_object().into_iter().flatten() {
        if input["required"] == true
            && input["default"].is_null()
            && !target.inputs.contains_key(name)
        {
            problems.push(format!("It requires the input {name}."));
        }
    }
    if problems.is_empty() {
        return (Level::Ok, String::new());
    }
    (Level::Failure, problems.join(" ") + " Change the workflow, or the target's `inputs`.")
}
