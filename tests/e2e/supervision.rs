//! How agents and checks are started and ended, with no sandbox. `tests/peers` has bubblewrap.

use std::fs;

use rustix::process::{Pid, Signal, test_kill_process};
use tollgate_fakes::{Model, eventually};
use tollgate_rig::Site;

use crate::{assert_has, repository};

const PLAN: &str = r"printf '# Files to change\n- `a.txt`\n' > .workspace/plan.md";
/// Leaves a grandchild that ignores TERM, and that on Linux is in a session of its own.
const STRAY: &str = r#"($(command -v setsid) sh -c 'trap "" TERM; echo $$ > $OUT/stray; exec sleep 600' &)
    until [ -s $OUT/stray ]; do sleep 0.1; done"#;

/// `config` goes on from the agent's section. `$OUT` is the site's folder.
async fn with_agent(script: &str, config: &str) -> Site {
    let site = repository().await;
    site.write(
        "tollgate.toml",
        format!(
            "[sandbox]\nkind = \"none\"\nenv.OUT = {:?}\n[agents.default]\nkind = \"command\"\n\
             command = [\"sh\", \"-c\", '''{script}\n''']\n{config}",
            site.folder()
        ),
    );
    site.run_with(&["request", "feat", "Greet the customer"], "accept\n").await.exits(0);
    site
}

fn written(site: &Site, name: &str) -> Option<String> {
    fs::read_to_string(site.folder().join(name)).ok().filter(|text| text.ends_with('\n'))
}

fn stray_lives(site: &Site) -> bool {
    let pid = written(site, "stray").unwrap().trim().parse().unwrap();
    test_kill_process(Pid::from_raw(pid).unwrap()).is_ok()
}

#[tokio::test]
async fn an_agent_gets_the_whole_prompt_and_nothing_of_the_environment() {
    let mut site = with_agent(&format!("cat > $OUT/prompt; env > $OUT/env; {PLAN}"), "").await;
    let issue = site.data().join("repos").read_dir().unwrap().next().unwrap().unwrap().path();
    let long = "결제".repeat(30_000);
    fs::write(issue.join("issues/1.md"), format!("{}\n{long}\n", site.local_issues()[0])).unwrap();
    site.set_env("GITHUB_TOKEN", "dummy-token-of-the-host");
    site.run(&["deliver", "1"]).await.exits(3);
    assert!(fs::read_to_string(site.folder().join("prompt")).unwrap().contains(&long));
    let env = written(&site, "env").unwrap();
    assert_has(
        &env,
        &["TOLLGATE_ISSUE=1\n", "TOLLGATE_BRANCH=feat/issue/1\n", "TOLLGATE_STAGE=plan\n"],
    );
    assert!(!env.contains("dummy-token") && !env.contains("USER=dev"));
}

#[tokio::test]
async fn what_an_agent_leaves_running_is_gone_before_its_work_is_read() {
    let late = format!(
        "(trap '{}; exit' TERM; touch .workspace/set; sleep 600 & wait) &",
        "echo Written at TERM >> .workspace/plan.md"
    );
    let script =
        format!("{PLAN}\n{late}\nuntil [ -e .workspace/set ]; do sleep 0.1; done\n{STRAY}");
    let site = with_agent(&script, "").await;
    site.run(&["deliver", "1"]).await.exits(3).shows("Written at TERM");
    assert!(!stray_lives(&site));
}

#[tokio::test]
async fn an_agent_is_stopped_at_its_time_limit_however_much_it_prints() {
    let site =
        with_agent("while echo Working; do sleep 0.01; done", "[delivery]\nplan_timeout = \"1s\"")
            .await;
    site.run(&["deliver", "1"]).await.exits(1).shows("stopped at its time limit of 1 s");
}

#[tokio::test]
async fn a_silent_agent_is_stopped() {
    let site = with_agent("sleep 600", "silence_timeout = \"200ms\"").await;
    site.run(&["deliver", "1"]).await.exits(1).shows("after 0.2 s of silence");
}

#[tokio::test]
async fn a_result_stands_when_the_agent_has_to_be_stopped_after_it() {
    let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"Done"}"#;
    let script = format!(
        "[ \"$0\" = --version ] && exit\n{PLAN}; echo '{result}'; echo $$ > $OUT/stray; exec sleep 600"
    );
    let (mut site, model) = (with_agent(&script, "").await, Model::start().await);
    site.set_env("ANTHROPIC_BASE_URL", &model.base_url());
    let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    site.write("tollgate.toml", config.replace("\"command\"", "\"claude\""));
    site.run(&["deliver", "1"]).await.exits(3).shows("a.txt");
    assert!(!stray_lives(&site));
}

#[tokio::test]
async fn a_failure_has_the_agents_words_without_any_secret() {
    let script = format!("{PLAN}; echo $SHOP_TOKEN; echo Refused $SHOP_TOKEN >&2; exit 4");
    let mut site = with_agent(&script, "sandbox.secrets = [\"SHOP_TOKEN\"]").await;
    site.run(&["deliver", "1"]).await.exits(2).says("SHOP_TOKEN is not set");
    site.set_env("SHOP_TOKEN", "dummy-token-of-the-shop");
    site.run(&["deliver", "1"])
        .await
        .exits(1)
        .shows("exited with status 4")
        .shows("Refused [SHOP_TOKEN]");
    assert!(!site.export().await.contains("dummy-token"));
}

#[tokio::test]
async fn after_a_kill_nothing_is_left_running() {
    let site = with_agent(&format!("{STRAY}; sleep 600"), "").await;
    let delivering = site.start(&["deliver", "1"]);
    eventually("the agent", || written(&site, "stray")).await;
    delivering.end_by(Signal::KILL).await;
    eventually("its end", || (!stray_lives(&site)).then_some(())).await;
}

#[tokio::test]
async fn a_run_is_cancelled_only_once_its_processes_are_gone() {
    let site = with_agent(&format!("{STRAY}; sleep 600"), "").await;
    let _delivering = site.start(&["deliver", "1"]);
    eventually("the agent", || written(&site, "stray")).await;
    site.run(&["cancel", &site.latest_id().await]).await.exits(0).shows("Cancelled");
    assert!(!stray_lives(&site));
}

/// The outputs of these checks, which all fail.
async fn failing(checks: &str, config: &str) -> Vec<String> {
    let config = format!(
        "[[repos]]\nname = \"shop\"\nforge = \"local\"\nchecks = {checks}\n{config}\nrepair_rounds = 0"
    );
    let site = with_agent(&format!("{PLAN}; touch a.txt"), &config).await;
    site.run_with(&["deliver", "1"], "approve\n").await.exits(3);
    let checked = site.events("delivery.checked").await.remove(0);
    let results = checked["results"].as_array().unwrap().iter();
    results.map(|result| result["output"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_failed_check_has_the_end_of_its_output_and_how_it_ended() {
    let checks = r#"["seq 200000; echo Broken >&2; exit 3", "kill -9 $$"]"#;
    let outputs = failing(checks, "[delivery]").await;
    assert!(outputs[0].ends_with("200000\nBroken\nThe command exited with status 3."));
    assert!((8_000..8_100).contains(&outputs[0].chars().count()));
    assert_eq!(outputs[1], "The command was ended by signal 9.");
    let outputs = failing(r#"["sleep 600"]"#, "[delivery]\ncheck_timeout = \"200ms\"").await;
    assert_eq!(outputs, ["The command was stopped at its time limit of 0.2 s."]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_check_is_stopped_at_its_memory_limit() {
    let checks = r#"["x=$(yes | head -c 60000000); sleep 600"]"#;
    let outputs = failing(checks, "sandbox.memory_mb = 20\n[delivery]").await;
    assert_has(&outputs[0], &["memory limit of 20 MB"]);
}

#[tokio::test]
async fn an_agent_that_could_only_fail_is_refused_at_once() {
    let mut site =
        with_agent("", "[agents.lost]\nkind = \"command\"\ncommand = [\"./lost\"]").await;
    site.run(&["deliver", "1", "--agent", "lost"])
        .await
        .exits(2)
        .says("lost`, which was not found");
    site.run(&["deliver", "1", "--agent", "claude"])
        .await
        .exits(2)
        .says("ANTHROPIC_API_KEY is not set");
    site.run(&["doctor"]).await.exits(1).shows("There is none: agents and checks can read");

    site.write("tollgate.toml", "[[repos]]\nname = \"shop\"\nforge = \"local\"\n[agents.default]\nkind = \"command\"\ncommand = [\"/bin/sh\"]");
    site.set_env("PATH", &site.folder().display().to_string());
    site.run(&["deliver", "1"]).await.exits(2).says("set `kind = \"none\"` under [sandbox]");
    assert_eq!(site.workflows().await.len(), 1);
}

#[tokio::test]
async fn a_mistake_in_these_sections_is_shown_at_its_line() {
    let site = repository().await;
    for (config, problem) in [
        ("[sandbox]\nhost = []", "unknown field `host`"),
        ("[sandbox]\nhosts = [\"https://example.com\"]", "expected a host"),
        ("[sandbox]\nsecrets = [\"GITHUB_TOKEN\"]", "never enter the sandbox"),
        ("[sandbox]\nfiles = { \"~/../x\" = \"x\" }", "expected a place"),
        ("[sandbox]\ncaches = [\"/var/cache\"]", "in the home folder"),
        ("[sandbox]\nenv = { \"A=B\" = \"\" }", "environment variable"),
        ("[[repos]]\nsandbox.kind = \"none\"\nname = \"a/b\"", "only under [sandbox]"),
        ("\n[agents.a]\nkind = \"command\"", "expected `command`"),
        ("\n[agents.a]\nkind = \"claude\"\nunsafe_opens_own_pr = true", "only for kind"),
    ] {
        site.write("tollgate.toml", config);
        site.run(&["list"]).await.exits(2).says("line 2").says(problem);
    }
}
