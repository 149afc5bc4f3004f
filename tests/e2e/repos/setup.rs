//! A set-up or a check that fails, in a delivery and in `doctor --checks`.

use std::fs;

use rustix::process::Signal;
use tollgate_rig::{Setup, Site};

use crate::delivery::{Agent, equip};
use crate::{assert_has, repository, unserved};

const BROKEN: &str = "echo Fetching the tools\nshop-installer --all\n";
const MENDED: &str = "mkdir -p deps && touch deps/tool\n";

/// It has issue 1, and its set-up is this script.
async fn shop(install: &str) -> (Site, Agent) {
    let site = repository().await;
    let agent = Agent::beside(&site);
    site.commit(&[(".gitignore", "deps/\ntollgate.toml\n"), ("install.sh", install)]).await;
    let entry = "[[repos]]\nname = \"shop\"\nforge = \"local\"\nsetup = [\"sh install.sh\"]";
    site.write("tollgate.toml", format!("{entry}\n{}", agent.config()));
    site.run_with(&["request", "feat", "Export orders"], "accept").await.exits(0);
    (site, agent)
}

fn worktrees(site: &Site) -> usize {
    fs::read_dir(site.data().join("work/runs")).unwrap().count()
}

#[tokio::test]
async fn a_failed_setup_names_its_cure_and_is_run_again_on_the_mended_base() {
    let (site, agent) = shop(BROKEN).await;
    site.run_with(&["deliver", "1"], "recheck\napprove\n")
        .await
        .exits(3)
        .shows("`sh install.sh` fails on the base branch")
        .shows("The program `shop-installer` is missing")
        .shows("Fetching the tools")
        .says("plan_anyway")
        .says("If you change the config")
        .says("`approve` is not a choice");
    assert_eq!(agent.stages(), "");

    site.commit(&[("install.sh", MENDED)]).await;
    agent.does("checks", "test -f deps/tool");
    site.run_with(&["resume"], "recheck\napprove\n").await.exits(0).shows("is ready for review");
    assert_eq!(agent.stages(), "plan implement checks");
}

#[tokio::test]
async fn a_recheck_takes_the_setup_from_a_changed_config() {
    let (site, _agent) = shop(BROKEN).await;
    site.run(&["deliver", "1"]).await.exits(3).shows("The set-up fails");
    let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    site.write("tollgate.toml", config.replace("sh install.sh", "true"));
    site.run_with(&["resume"], "recheck\n").await.exits(3).shows("Implement this plan?");
}

#[tokio::test]
async fn an_issue_about_the_broken_setup_is_planned_anyway() {
    let (site, agent) = shop(BROKEN).await;
    agent.does("plan", "printf '## Files to change\\n- `install.sh`\\n' >.workspace/plan.md");
    agent.does("implement", &format!("printf '{MENDED}' >install.sh; echo CRITERIA_MET:all"));
    agent.does("checks", "test -f deps/tool");
    site.run_with(&["deliver", "1"], "plan_anyway\napprove\n")
        .await
        .exits(0)
        .shows("on the branch feat/issue/1");
    assert_eq!(agent.stages(), "plan implement checks");
    assert_eq!(site.git(&["show", "feat/issue/1:install.sh"]).await, MENDED);
}

#[tokio::test]
async fn failed_checks_are_run_again_without_an_agent() {
    let (site, agent) = shop(MENDED).await;
    agent.does("checks", "echo The database is down; exit 1");
    // The answers for the gate of the set-up are skipped, since it does not come.
    site.run_with(&["deliver", "1"], "recheck\nplan_anyway\napprove\n")
        .await
        .exits(3)
        .shows("The database is down")
        .says("Run the checks again");
    let before = agent.stages();
    site.run_with(&["resume"], "recheck\n").await.exits(3).shows("The checks still fail");
    agent.does("checks", "true");
    site.run_with(&["resume"], "recheck\n").await.exits(0).shows("is ready for review");
    assert_eq!(agent.stages(), format!("{before} checks checks checks checks checks"));
}

#[tokio::test]
async fn doctor_runs_the_commands_of_the_base_and_says_how_each_ends() {
    let (mut site, agent) = shop(BROKEN).await;
    site.run(&["doctor"]).await.exits(0);
    site.write("install.sh", MENDED);
    site.run(&["doctor", "--checks"])
        .await
        .exits(1)
        .says("shop: running `sh install.sh`…")
        .shows("FAILED   shop: `sh install.sh` fails (")
        .shows("Fetching the tools")
        .shows("The program `shop-installer` is missing");
    assert_eq!((agent.stages(), worktrees(&site)), (String::new(), 0));

    site.commit(&[]).await;
    site.set_env("OPENAI_API_KEY", "sk-a-dummy-key");
    agent.does("checks", "echo 2 tests fail with sk-a-dummy-key; exit 1");
    let findings = site.run(&["doctor", "--checks", "--json"]).await.exits(1).json();
    let last = findings.as_array().unwrap().last().unwrap();
    assert_eq!([&last["level"], &last["subject"]], ["failure", "shop"]);
    assert_has(last["text"].as_str().unwrap(), &["2 tests fail with [OPENAI_API_KEY]"]);

    agent.does("checks", "test -f deps/tool");
    site.run(&["doctor", "--checks"])
        .await
        .exits(0)
        .shows("ok       shop: `sh install.sh` passes (")
        .shows("checks` passes (");
    assert_eq!((agent.stages().as_str(), worktrees(&site)), ("checks checks", 0));

    agent.does("checks", "shop-tester --all");
    let ran = site.run(&["doctor", "--checks"]).await;
    ran.exits(1).shows("The sandbox has no program shop-tester. Install it");
}

#[tokio::test]
async fn an_interrupted_doctor_leaves_no_process_and_no_worktree() {
    let (site, agent) = shop(MENDED).await;
    agent.hold("checks");
    for signal in [Signal::INT, Signal::TERM] {
        let doctor = site.start(&["doctor", "--checks"]);
        let pids = agent.held("checks").await;
        assert_eq!(worktrees(&site), 1);
        doctor.end_by(signal).await.exits(130);
        let state = fs::read_to_string(format!("/proc/{}/stat", pids[0])).ok();
        assert!(state.is_none_or(|state| state.contains(") Z ")));
        assert_eq!(worktrees(&site), 0);
    }
}

#[tokio::test]
async fn doctor_checks_each_repository_beside_serve() {
    let more = "[[repos]]\nname = \"tools\"\nforge = \"local\"\nchecks = [\"exit 4\", \"true\"]";
    let mut world = unserved(Setup { more, ..Setup::default() }).await;
    let agent = equip(&world).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    world.serve().await;
    let site = &world.site;
    site.run(&["doctor", "--checks"])
        .await
        .exits(1)
        .shows("FAILED   tools: `exit 4` fails")
        .shows("ok       tools: `true` passes")
        .shows("ok       acme/shop: `sh ");
    let only = site.run(&["doctor", "--checks", "--repo", "acme/shop"]).await.exits(0);
    assert!(!only.stdout.contains("exit 4"));
    assert_eq!((agent.stages().as_str(), worktrees(site)), ("checks checks", 0));
    assert!(site.workflows().await.is_empty());
}
