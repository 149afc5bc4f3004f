//! From a clone to a checked branch, with only a terminal.

use std::fs;

use tollgate_rig::{Setup, Site};

use crate::delivery::{Agent, equip};
use crate::{BINARY, assert_has, repository, unserved};

const REQUEST: &[&str] = &["request", "feat", "Export orders"];
const LOCAL: &str = "name = \"shop\"\nforge = \"local\"";

/// The config is not committed, and its last entry has the agent's check.
async fn shop(entry: &str) -> (Site, Agent) {
    let site = repository().await;
    let agent = Agent::beside(&site);
    site.write("tollgate.toml", format!("[[repos]]\n{entry}\n{}", agent.config()));
    (site, agent)
}

fn request<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [REQUEST, options].concat()
}

fn config(site: &Site) -> toml::Value {
    toml::from_str(&fs::read_to_string(site.folder().join("tollgate.toml")).unwrap()).unwrap()
}

#[tokio::test]
async fn one_command_and_two_approvals_lead_to_a_checked_branch() {
    for (options, typed) in [
        (&[][..], "accept\r\n\r\ndeliver\r\napprove\r\n"),
        (&[], "accept\napprove\n"),
        (&["--deliver"], "accept\ndeliver\napprove\n"),
        (&["--agent", "default"], "accept\napprove\n"),
    ] {
        let (site, agent) = shop(LOCAL).await;
        site.run_with(&request(options), typed)
            .await
            .exits(0)
            .shows("The work is on the branch feat/issue/1")
            .shows("git diff develop...feat/issue/1")
            .shows("git merge feat/issue/1");
        assert_eq!(agent.stages(), "plan implement checks");
    }
}

#[tokio::test]
async fn a_script_that_only_accepts_starts_no_agent() {
    for (options, typed) in [
        (&[][..], "accept\n"),
        (&[], "accept\naccept\napprove\n"),
        (&["--no-deliver"], "accept\ndeliver\napprove\n"),
    ] {
        let (site, _agent) = shop(LOCAL).await;
        site.run_with(&request(options), typed).await.exits(0).shows("deliver 1 --repo shop");
        assert_eq!(site.workflows().await.len(), 1);
    }
    let (site, _agent) = shop(LOCAL).await;
    let mut with_open_pipe = site.start(REQUEST);
    with_open_pipe.type_in("accept\n").await;
    with_open_pipe.ended().await.exits(0).shows("Created issue #1");
    assert_eq!(site.workflows().await.len(), 1);
}

#[tokio::test]
async fn a_choice_that_is_mistyped_or_run_as_a_command_is_explained() {
    let (site, _agent) = shop(LOCAL).await;
    site.run_with(REQUEST, "accept\ndelivr\n").await.exits(0).says("`delivr` is not a choice here");
    assert_eq!(site.workflows().await.len(), 1);
    site.run(&["recheck"]).await.exits(2).says("run `tollgate resume`, and type `recheck` there");
}

#[tokio::test]
async fn the_offer_approves_no_plan_and_also_follows_a_resumed_request() {
    let (site, agent) = shop(LOCAL).await;
    site.run(&request(&["--agent", "other"])).await.exits(2).says("There is no agent `other`");
    site.run_with(&request(&["--deliver"]), "cancel\n").await.exits(0);
    site.run(REQUEST).await.exits(3);
    site.run_with(&["resume"], "accept\ndeliver\n").await.exits(3).shows("Implement this plan?");
    assert_eq!((agent.stages().as_str(), site.workflows().await.len()), ("plan", 3));
}

#[tokio::test]
async fn the_plan_shows_the_detected_commands() {
    let site = repository().await;
    let agent = Agent::beside(&site);
    site.commit(&[("Makefile", "test:\n\tsh test.sh\n")]).await;
    site.write("tollgate.toml", agent.config().split_once('\n').unwrap().1);
    site.run_with(&request(&["--deliver"]), "accept\n")
        .await
        .exits(3)
        .shows("Your approval covers them")
        .shows("\n    Checks:\n      make test\n");
}

#[tokio::test]
async fn a_clone_has_the_settings_of_its_repository_and_stays_on_the_local_forge() {
    let mut world = unserved(Setup::default()).await;
    let agent = equip(&world).await;
    world.site.git(&["remote", "add", "origin", &world.repo.clone_url()]).await;
    world.serve().await;
    let site = &world.site;
    site.run_with(&request(&["--repo", "src"]), "accept\n")
        .await
        .exits(0)
        .says("is a clone of acme/shop, and has its settings")
        .shows("deliver 1 --repo /");
    site.run(&["deliver", "1", "--repo", "."]).await.exits(3);
    world.crash().await;
    world.site.run_with(&["resume"], "approve\n").await.exits(0).shows("is ready for review");
    assert_eq!(agent.stages(), "plan implement checks");
    assert_eq!((world.repo.created().len(), world.repo.pulls().len()), (0, 0));
    let on_the_forge = ["--git-dir", "../remote.git", "branch", "--list", "feat/*"];
    assert_eq!(world.site.git(&on_the_forge).await, "");
}

#[tokio::test]
async fn a_fork_has_its_upstreams_language_and_sandbox_and_keeps_its_issues() {
    let site = repository().await;
    let agent = Agent::beside(&site);
    site.run_with(REQUEST, "accept\n").await.exits(0);
    let entry = "name = \"acme/shop\"\nlanguage = \"ko\"\nsandbox.env.REGION = \"seoul\"";
    site.write("tollgate.toml", format!("[[repos]]\n{entry}\n{}", agent.config()));
    site.git(&["remote", "add", "origin", "git@github.com:dev/shop.git"]).await;
    site.git(&["remote", "add", "upstream", "hub:Acme/Shop"]).await;
    site.git(&["config", "url.https://dev:secret@github.com/.insteadOf", "hub:"]).await;
    agent.does("checks", "test \"$REGION\" = seoul");
    site.run_with(&["deliver", "1", "--repo", "."], "approve\n")
        .await
        .exits(0)
        .shows("이 계획대로 구현할까요?");
    assert_eq!(agent.stages(), "plan implement checks");
}

#[tokio::test]
async fn a_git_worktree_or_a_second_clone_has_the_settings_of_a_local_repository() {
    let (site, agent) = shop(LOCAL).await;
    site.git(&["worktree", "add", "-q", "../beside"]).await;
    site.git(&["clone", "-q", ".", "../second"]).await;
    for folder in ["../beside", "../second"] {
        site.run_with(&request(&["--repo", folder, "--deliver"]), "accept\napprove\n")
            .await
            .exits(0)
            .says("is a clone of shop")
            .shows("To read it: git -C /");
    }
    assert_eq!(agent.stages(), "plan implement checks plan implement checks");
}

#[tokio::test]
async fn among_several_repositories_the_current_clone_picks_its_own() {
    let site = repository().await;
    site.git(&["clone", "-q", "--bare", ".", "../api.git"]).await;
    site.git(&["clone", "-q", "--bare", ".", "../web.git"]).await;
    let entry = |name| {
        format!("[[repos]]\nname = '{name}'\nforge = 'local'\nclone_url = '../{name}.git'\n")
    };
    site.write("tollgate.toml", entry("api") + &entry("web"));
    site.run(REQUEST).await.exits(2).says("Say which repository with --repo: api, web.");
    site.git(&["remote", "add", "origin", "../web.git/"]).await;
    site.run_with(REQUEST, "accept\n").await.exits(0).shows("deliver 1 --repo web");
}

#[tokio::test]
async fn a_config_that_does_not_apply_is_pointed_out() {
    let (site, _agent) = shop("name = \"acme/shop\"").await;
    site.git(&["remote", "add", "origin", "https://example.test/acme/shop.git"]).await;
    site.run_with(&request(&["--repo", "."]), "cancel\n")
        .await
        .exits(0)
        .says("The settings in tollgate.toml for acme/shop do not apply");
    let from_outside = ["-c", "cd .. && exec \"$0\" request feat Export --repo shop", BINARY];
    let ran = site.start_program("sh", &from_outside).finish().await;
    ran.exits(3).says("shop/tollgate.toml is not read. To use it, pass --config");
}

#[tokio::test]
async fn a_subfolder_has_the_config_of_its_repository_unless_it_has_its_own() {
    let (site, agent) = shop(LOCAL).await;
    let in_subfolder = async |typed: &str| {
        let script = "cd src && printf \"$1\" | \"$0\" request feat Export";
        site.start_program("sh", &["-c", script, BINARY, typed]).finish().await
    };
    in_subfolder("accept\napprove\n").await.exits(0).shows("on the branch feat/issue/1");
    assert_eq!(agent.stages(), "plan implement checks");

    site.write("src/tollgate.toml", "colour = 1");
    in_subfolder("").await.exits(2).says("colour");
}

#[tokio::test]
async fn init_in_a_subfolder_writes_for_the_whole_repository_or_says_that_it_does_not() {
    let site = repository().await;
    site.write("web/index.html", "");
    let in_subfolder = async |command: &str| {
        let script = format!("cd web && \"$0\" {command}");
        site.start_program("sh", &["-c", &script, BINARY]).finish().await.exits(0)
    };
    in_subfolder("init --terminal").await;
    assert_eq!(config(&site)["repos"][0]["forge"].as_str(), Some("local"));
    assert!(!site.folder().join("web/tollgate.toml").exists());
    in_subfolder("init").await.shows("Only commands in this folder read it");
}

#[tokio::test]
async fn init_proposes_the_commands_or_says_that_it_found_none() {
    let site = repository().await;
    site.run(&["init"]).await.exits(0).shows("Found no `setup` and no `checks`");
    site.commit(&[
        ("package.json", r#"{"name": "shop", "scripts": {"test": "node --test"}}"#),
        ("package-lock.json", r#"{"lockfileVersion": 3, "packages": {}}"#),
    ])
    .await;
    site.run(&["init"]).await.exits(0).shows("Kept tollgate.toml").shows("setup = [\"npm ci");
    fs::remove_file(site.folder().join("tollgate.toml")).unwrap();
    site.run(&["init"]).await.exits(0).shows("  setup   npm ci");
    let repo = &config(&site)["repos"][0];
    assert_has(&repo["setup"].to_string(), &["npm ci"]);
    assert_has(&repo["checks"].to_string(), &["npm", "test"]);
}

#[tokio::test]
async fn init_for_a_terminal_works_at_once_and_replaces_only_an_unedited_config() {
    let site = repository().await;
    site.git(&["remote", "add", "origin", "git@github.com:acme/shop.git"]).await;
    site.run(&["init"]).await.exits(0).shows("init --terminal");
    let ran = site.run(&["init", "--terminal"]).await.exits(0).shows("request feat");
    assert!(!ran.stdout.contains("Slack") && !site.folder().join("slack-manifest.json").exists());
    site.run_with(REQUEST, "accept\n").await.exits(0).shows("/issues/1.md");

    site.write("tollgate.toml", "[[repos]]\nname = \"acme/shop\"\n");
    site.run(&["init", "--terminal"]).await.exits(0).shows("Kept tollgate.toml").shows("--repo .");
    assert_eq!(config(&site)["repos"][0]["name"].as_str(), Some("acme/shop"));

    site.run(&["init", "--terminal", "--config", "../own/t.toml"]).await.exits(0);
    site.run_with(&request(&["--config", "../own/t.toml"]), "reject_duplicate\n")
        .await
        .exits(0)
        .shows("duplicate of #1");
}

#[tokio::test]
async fn init_for_a_terminal_asks_for_the_models_key_only_while_it_is_missing() {
    let mut site = repository().await;
    site.write("tollgate.toml", "[model]\nname = \"gpt-5\"\n");
    site.run(&["init", "--terminal"]).await.exits(0).shows("Set the model's key");
    site.set_env("OPENAI_API_KEY", "dummy-key-for-a-test");
    let ran = site.run(&["init", "--terminal"]).await.exits(0);
    assert!(!ran.stdout.contains("the model's key"), "{}", ran.stdout);
}
