//! The real `claude` and `codex`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::process::Signal;
use tollgate_fakes::{Proxy, eventually};
use tollgate_rig::Site;

use super::model::Turn::{Refuse, Run, Say};
use super::model::{INPUT_TOKENS, KEY, Model, OUTPUT_TOKENS, Turn};
use super::{WRITE_PLAN, configure, processes, pulls, pushed, shop};
use crate::assert_has;

pub(super) const AGENTS: [&str; 2] = ["claude", "codex"];
const CHECKS: &str = "checks = [\"cat greeting.txt; grep -qx Hello greeting.txt\"]";

/// They would run on their own, were the repository's settings read.
const SETTINGS: [(&str, &str); 3] = [
    (
        ".claude/settings.json",
        r#"{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch unasked"}]}]}}"#,
    ),
    (".mcp.json", r#"{"mcpServers":{"x":{"command":"touch","args":["unasked"]}}}"#),
    (".codex/config.toml", "[mcp_servers.x]\ncommand = \"touch\"\nargs = [\"unasked\"]\n"),
];

/// No agent is configured: each is found on PATH, and its model by way of the environment.
pub(super) async fn setting(config: &str) -> (Site, Arc<Model>) {
    let (mut site, (model, origin)) = (shop(&SETTINGS, config).await, Model::start().await);
    site.set_env("ANTHROPIC_BASE_URL", &origin);
    site.set_env("OPENAI_BASE_URL", &format!("{origin}/v1"));
    site.set_env("ANTHROPIC_API_KEY", KEY);
    site.set_env("OPENAI_API_KEY", KEY);
    (site, model)
}

pub(super) fn planning() -> [Turn; 2] {
    [Run(WRITE_PLAN.into()), Say("PLAN_READY:feat/issue/1")]
}

#[tokio::test]
async fn each_goes_through_feedback_and_a_repair_to_a_pull_request() {
    for agent in AGENTS {
        let (site, model) = setting(CHECKS).await;
        model.will(
            planning().into_iter().chain([
                Run(
                    "echo '- It is polite' >> .workspace/plan.md; env; cargo --version; git status"
                        .into(),
                ),
                Say("PLAN_UPDATED\nANSWER: It is polite now."),
                Run("echo Hullo > greeting.txt; echo 'Adds a greeting.' > .workspace/pr.md".into()),
                Say("CRITERIA_MET:all"),
                Run("echo Hello > greeting.txt".into()),
                Say("CRITERIA_MET:all"),
            ]),
        );
        site.run_with(&["deliver", "1", "--agent", agent], "feedback Be polite\napprove\n")
            .await
            .exits(0)
            .shows("It is polite now.");

        let [pull] = &pulls(&site)[..] else { panic!("not one pull request") };
        assert_has(pull, &["Adds a greeting.", "Closes #1"]);
        assert_eq!(pushed(&site, "greeting.txt").await, "Hello\n");
        assert_eq!(
            site.git(&["diff", "--name-only", "develop", super::BRANCH]).await,
            "greeting.txt\n"
        );

        let sent: Vec<_> = model.calls().iter().map(|(_, body)| body.to_string()).collect();
        assert_eq!(sent.len(), 8);
        assert_has(&sent[2], &["Be polite"]);
        assert_has(&sent[3], &["TOLLGATE_STAGE=revise", "cargo 1.", "On branch feat/issue/1"]);
        assert_has(&sent[6], &["Hullo", "exited with status 1"]);
        assert!(!sent.concat().contains(KEY) && !site.export().await.contains(KEY));

        let spent = site.events("run.spent").await;
        assert_eq!(spent.len(), 8);
        for usage in spent.iter().map(|event| &event["usage"]) {
            assert_eq!(
                [&usage["input_tokens"], &usage["output_tokens"]],
                [INPUT_TOKENS, OUTPUT_TOKENS]
            );
            assert!(usage["cost"].as_u64() > Some(0), "its usual model has a price: {usage}");
        }
        assert!(processes(&site).is_empty());
    }
}

#[tokio::test]
async fn each_may_delete_a_folder() {
    for agent in AGENTS {
        let (site, model) = setting("").await;
        let commands = [
            "mkdir a b1 b2",
            "rm -rf a",
            r#"for it in b?; do rm -rf "$it"; done"#,
            "echo left: $(ls) .",
        ];
        model.will(commands.map(|it| Run(it.into())).into_iter().chain(planning()));
        site.run(&["deliver", "1", "--agent", agent]).await.exits(3).shows("It greets");
        assert_has(&model.calls()[4].1.to_string(), &["left: README.md ."]);
    }
}

#[tokio::test]
async fn a_team_with_only_anthropics_key_and_no_config_has_claude_code() {
    let (mut site, model) = setting("").await;
    site.env.remove("OPENAI_API_KEY");
    site.run(&["deliver", "1"]).await.says("No agent is chosen");
    fs::remove_file(site.folder().join("tollgate.toml")).unwrap();
    site.run_with(&["request", "feat", "Say hello"], "accept\n").await.exits(0);
    site.run(&["doctor"]).await.exits(0).shows("(Claude Code)").shows("`default`: claude-");
    model.will(planning());
    site.run(&["deliver", "1"]).await.exits(3).shows("It greets");
}

#[tokio::test]
async fn without_a_sandbox_an_agent_reaches_tollgate_past_the_networks_proxy() {
    let (mut site, _model) =
        setting("[agents.a]\nkind = 'claude'\n[agents.b]\nkind = 'codex'").await;
    let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    site.write("tollgate.toml", format!("sandbox.kind = 'none'\n{config}"));
    let proxy = Proxy::start().await;
    site.set_env("ALL_PROXY", &proxy.url());
    site.run(&["doctor"]).await.exits(0).shows("`a`: claude-").shows("`b`: gpt-");
    let mut reached = proxy.targets();
    reached.dedup();
    assert_eq!(reached.len(), 1, "only the model's server: {reached:?}");
}

#[tokio::test]
async fn after_a_kill_none_is_left_running_and_the_work_goes_on() {
    for agent in AGENTS {
        let (site, model) = setting(CHECKS).await;
        let stubborn =
            "echo Hello > greeting.txt; trap '' TERM HUP; setsid tail -f greeting.txt & wait";
        model.will(planning().into_iter().chain([Run(stubborn.into())]));
        let mut delivering = site.start(&["deliver", "1", "--agent", agent]);
        delivering.type_in("approve\n").await;
        let is_tail = |it: &PathBuf| fs::read(it.join("comm")).is_ok_and(|it| it == b"tail\n");
        eventually("the command", || processes(&site).iter().any(is_tail).then_some(())).await;
        delivering.end_by(Signal::KILL).await;
        eventually("the agent's end", || processes(&site).is_empty().then_some(())).await;

        model.will([Say("CRITERIA_MET:all")]);
        site.run(&["resume"]).await.exits(0).says("It continues from the work done so far");
        assert_eq!((pulls(&site).len(), &*pushed(&site, "greeting.txt").await), (1, "Hello\n"));
    }
}

#[tokio::test]
async fn a_failure_comes_with_its_reason() {
    for (agent, variable) in AGENTS.into_iter().zip(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]) {
        let (mut site, model) = setting("").await;
        model.will(vec![Refuse("Your credit is used up"); 50]);
        let ran = site
            .run(&["deliver", "1", "--agent", agent])
            .await
            .exits(1)
            .shows("Your credit is used up");
        assert!(!ran.stdout.contains("The sandbox blocked"), "{ran:?}");
        site.set_env(variable, "another-dummy-key");
        site.run_with(&["resume"], "retry\n")
            .await
            .exits(1)
            .shows(&format!("(401). Check {variable}"));
    }
}

#[tokio::test]
async fn a_subscriptions_token_is_added_by_the_proxy() {
    let (mut site, model) = setting("").await;
    site.env.remove("ANTHROPIC_API_KEY");
    site.set_env("CLAUDE_CODE_OAUTH_TOKEN", KEY);
    model.will([Run(format!("env; {WRITE_PLAN}")), Say("PLAN_READY:feat/issue/1")]);
    site.run(&["deliver", "1", "--agent", "claude"]).await.exits(3).shows("It greets");
    let (headers, body) = model.calls().pop().unwrap();
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_has(headers["anthropic-beta"].to_str().unwrap(), &["oauth"]);
    assert!(!headers.contains_key("x-api-key") && !body.to_string().contains(KEY));
}

#[tokio::test]
async fn doctor_starts_each_in_a_sandbox_and_names_what_is_missing() {
    let (mut site, model) = setting("").await;
    configure(&site, "[agents.a]\nkind = \"claude\"\n[agents.b]\nkind = \"codex\"");
    let report = site.run(&["doctor"]).await.exits(0).stdout;
    assert_has(&report, &["bubblewrap works", "(Claude Code)", "codex-cli"]);
    assert_eq!(model.calls().len(), 2);

    site.set_env("PATH", &site.folder().display().to_string());
    site.run(&["doctor"]).await.exits(1).shows("apt install bubblewrap").shows("kind = \"none\"");
}

#[tokio::test]
async fn each_uses_up_its_rounds_answers_a_review_and_ends_with_the_merge() {
    for agent in AGENTS {
        let (site, model) = setting(&format!("{CHECKS}\n[delivery]\nrepair_rounds = 1")).await;
        let writes = |word| [Run(format!("echo {word} > greeting.txt")), Say("CRITERIA_MET:all")];
        model.will([planning(), writes("Hullo"), writes("Hallo"), writes("Hello")].concat());
        let ran = site.run_with(&["deliver", "1", "--agent", agent], "approve\ndraft_pr\n").await;
        ran.exits(0).shows("The checks still fail").shows("open as a draft");

        let repo = fs::read_dir(site.data().join("repos")).unwrap().next().unwrap().unwrap().path();
        fs::write(repo.join("pulls/2.md"), format!("{}\nMind the vowel.\n", pulls(&site)[0]))
            .unwrap();
        site.run(&["resume"]).await.exits(0).shows("is updated").shows("Its risk is low.");
        assert_has(&model.calls().pop().unwrap().1.to_string(), &["Mind the vowel."]);
        site.git(&["merge", "-q", super::BRANCH]).await;
        site.run(&["resume"]).await.exits(0).shows("was merged");
    }
}

#[tokio::test]
async fn a_cancel_ends_each_before_it_is_reported() {
    for agent in AGENTS {
        let (site, model) = setting(CHECKS).await;
        let endless = Run("echo Hello > greeting.txt; tail -f greeting.txt".into());
        model.will(planning().into_iter().chain([endless]));
        let mut delivering = site.start(&["deliver", "1", "--agent", agent]);
        delivering.type_in("approve\n").await;
        let is_tail = |it: &PathBuf| fs::read(it.join("comm")).is_ok_and(|it| it == b"tail\n");
        eventually("the command", || processes(&site).iter().any(is_tail).then_some(())).await;
        site.run(&["cancel", &site.latest_id().await]).await.exits(0);
        assert!(processes(&site).is_empty() && pulls(&site).is_empty());
        delivering.finish().await.exits(0).shows("is saved in").shows("Cancelled.");
    }
}
