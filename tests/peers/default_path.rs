//! The main job as a new team runs it, with nothing but the services replaced. They are reached by
//! their real names, through a proxy that wants a login, under a private authority. Also the same job
//! for one person who has only a terminal.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use tollgate_fakes::agent_model::Turn::{Run, Say};
use tollgate_fakes::agent_model::{self, KEY, Provider};
use tollgate_fakes::github::{APP_ID, APP_LOGIN, Repo, account_id};
use tollgate_fakes::slack::{APPROVER, CHANNEL, REQUESTER};
use tollgate_fakes::{GitHub, Model, Proxy, Security, Slack, authority, eventually, model};
use tollgate_rig::{GLOSSARY, REPO, Site, replies};

use crate::sandbox::WRITE_PLAN;
use crate::{BINARY, assert_has, installed};

struct Team {
    site: Site,
    proxy: Proxy,
    slack: Slack,
    github: GitHub,
    repo: Repo,
    /// The repository that GitHub serves.
    remote: PathBuf,
    model: Model,
    agents_model: agent_model::Model,
}

impl Team {
    async fn new(checks: &str) -> Self {
        let site = Site::new(BINARY);
        site.commit(&[("ENCYCLOPEDIA.md", GLOSSARY), ("README.md", "A shop.\n")]).await;
        Self::in_clone(site, checks).await
    }

    /// It runs `init`, and fills in ids, its authority and these checks.
    async fn in_clone(mut site: Site, checks: &str) -> Self {
        let (proxy, slack, github) =
            (Proxy::start().await, Slack::start().await, GitHub::start().await);
        let (model, agents_model) =
            (Model::start().await, agent_model::Model::start_as(Provider::Maker).await);
        proxy.require_login("shop", "the proxy's password");
        slack.publish(&proxy);
        github.publish(&proxy);
        proxy.publish("api.openai.com", &model);
        proxy.publish("api.anthropic.com", agents_model.host());
        replies::script(&model);

        site.env.remove("SSL_CERT_FILE");
        let path = format!("{}:{}", installed::path("PEER_PATH"), installed::path("PATH"));
        let own = [
            ("PATH", &*path),
            ("HTTPS_PROXY", &proxy.url()),
            ("OPENAI_API_KEY", model::API_KEY),
            ("ANTHROPIC_API_KEY", KEY),
        ];
        own.iter().for_each(|(name, value)| site.set_env(name, value));
        slack.env().iter().for_each(|(name, value)| site.set_env(name, value));
        let repo = github.repo(REPO);
        let remote = repo.import(&site.folder());
        site.git(&["remote", "add", "origin", &repo.clone_url()]).await;

        site.run(&["init"]).await.exits(0);
        site.write("../app.pem", github.app_key_pem());
        site.write("company-ca.pem", authority().pem());
        let team = Self { site, proxy, slack, github, repo, remote, model, agents_model };
        team.fill_in("127.0.0.1:7878", "127.0.0.1:0");
        team.fill_in("# [network]", "[network]");
        team.fill_in("# ca_file", "ca_file");
        team.fill_in("# app_id = 123456", &format!("app_id = {APP_ID}"));
        team.fill_in("# private_key_file = \"~/.config/tollgate/", "private_key_file = \"../");
        team.fill_in("channels = []", &format!("channels = [\"{CHANNEL}\"]"));
        team.fill_in("approvers = []", &format!("approvers = [\"{APPROVER}\"]"));
        team.fill_in("checks = []", &format!("checks = [{checks:?}]"));
        let config = team.config();
        let name = config.split("[model]").nth(1).and_then(|rest| rest.split('"').nth(1));
        team.model.set_models(&[name.expect("`init` names a model")]);
        team
    }

    fn config(&self) -> String {
        fs::read_to_string(self.site.folder().join("tollgate.toml")).unwrap()
    }

    fn fill_in(&self, old: &str, new: &str) {
        let config = self.config();
        assert!(config.contains(old), "`init` does not write `{old}`");
        self.site.write("tollgate.toml", config.replacen(old, new, 1));
    }

    async fn press(&self, user: &str, action: &str) {
        self.slack.click(user, &self.slack.wait_card(action).await, action).await;
    }

    async fn pushed(&self, arguments: &[&str]) -> String {
        self.site.git(&[&["--git-dir", self.remote.to_str().unwrap()], arguments].concat()).await
    }
}

#[tokio::test]
async fn a_request_in_slack_becomes_a_pull_request() {
    let team = Team::new("grep -qx Hello greeting.txt").await;
    let Team { site, proxy, slack, github, repo, model, agents_model, .. } = &team;
    agents_model.will([Say("Ready.")]);
    let report = site.run(&["doctor"]).await.exits(0).stdout;
    assert_has(
        &report,
        &["Slack says hello", "bubblewrap works", "push to https://github.com/acme/shop.git"],
    );

    agents_model.will([
        Run(WRITE_PLAN.into()),
        Say("PLAN_READY:feat/issue/1"),
        Run("echo Hello > greeting.txt; env".into()),
        Say("CRITERIA_MET:all"),
    ]);
    let (sockets, serving) = (slack.sockets(), site.serve().await);
    eventually("both sockets", || (sockets.open() == 2).then_some(())).await;
    slack.command(REQUESTER, CHANNEL, "/feat", "Greet the customer").await;
    let form = slack.wait_modal(REQUESTER).await;
    slack
        .submit(
            REQUESTER,
            &form,
            &[("background", "Nobody is greeted."), ("features", "A greeting.")],
        )
        .await;
    team.press(REQUESTER, "accept").await;
    team.press(APPROVER, "deliver").await;

    let plan = slack.wait_card("approve").await;
    let (opened, gaps) = (sockets.total_opened(), sockets.gaps());
    sockets.disconnect("refresh_requested");
    eventually("two new sockets", || (sockets.total_opened() == opened + 2).then_some(())).await;
    slack.click(APPROVER, &plan, "approve").await;
    slack.wait_message("the review", |it| it.text().contains("to be reviewed and merged")).await;
    assert_eq!(sockets.gaps(), gaps);

    let ([issue], [pull]) = (&repo.created()[..], &repo.pulls()[..]) else {
        panic!("not one issue and one pull request");
    };
    assert_eq!((&*issue.author, issue.issue_type.as_deref()), (APP_LOGIN, Some("Feature")));
    assert_has(&pull.body, &["Closes #1", "grep -qx Hello greeting.txt"]);
    assert!(!pull.draft, "{}", pull.body);
    assert_eq!(team.pushed(&["show", "feat/issue/1:greeting.txt"]).await, "Hello\n");
    let author =
        format!("{APP_LOGIN} {}+{APP_LOGIN}@users.noreply.github.com\n", account_id(APP_LOGIN));
    assert_eq!(team.pushed(&["log", "-1", "--format=%an %ae", "feat/issue/1"]).await, author);

    let hosts = [
        "api.anthropic.com",
        "api.github.com",
        "api.openai.com",
        "github.com",
        "slack.com",
        "wss-primary.slack.com",
    ];
    let mut used = BTreeSet::from_iter(proxy.targets());
    used.remove("hooks.slack.com:443");
    assert_eq!(Vec::from_iter(used), hosts.map(|host| format!("{host}:443")));
    // git asks without the proxy's login first.
    assert!(proxy.refusals().iter().all(|it| *it == ("github.com:443".into(), 407)));
    assert_eq!([slack.violations(), github.violations(), model.violations()].concat(), [""; 0]);

    let seen_by_the_agent = agents_model.calls().last().unwrap().1.to_string();
    assert_has(&seen_by_the_agent, &["TOLLGATE_STAGE=implement"]);
    let (said, export) = (serving.stderr(), site.export().await);
    for text in [&seen_by_the_agent, &said, &export] {
        assert!(!text.contains(KEY) && !text.contains("ghs_") && !text.contains("%20password"));
    }
    assert!(!said.contains("WARN") && !said.contains("ERROR"), "{said}");
}

#[tokio::test]
async fn a_sandbox_reaches_a_private_registry_through_the_proxy_and_trusts_its_authority() {
    let get = "import http.client, urllib.request as web\n\
               for url in 'https://registry.example/v1/models', 'http://registry.example/v1/models':\n\
               \x20   key = {'Authorization': 'Bearer sk-fake'}\n\
               \x20   print(web.urlopen(web.Request(url, headers=key)).status, end=' ')";
    let mut team = Team::new("true").await;
    let plain = team.model.add_host(Security::Plain).await;
    team.proxy.map("registry.example:443", team.model.port());
    team.proxy.map("registry.example:80", plain.port());
    team.site.set_env("HTTP_PROXY", &team.proxy.url());
    team.fill_in("[budget]", "[sandbox]\nhosts = [\"registry.example\"]\n\n[budget]");
    let script = format!("python3 -c \"{get}\"");
    team.site.write(
        "pipelines/fetch.toml",
        format!(
            "steps.start = {{ kind = 'trigger', on = 'manual' }}\n\
             steps.get = {{ after = 'start', body = 'script', run = {script:?} }}\n\
             steps.done = {{ kind = 'terminal', after = 'get', result = '{{{{ get }}}}' }}\n"
        ),
    );
    let ran = team.site.run(&["pipeline", "run", "fetch", "--json"]).await.exits(0);
    assert_eq!(ran.json()["result"].as_str().map(str::trim), Some("200 200"));
    assert_eq!(team.proxy.targets(), ["registry.example:443", "registry.example:80"]);
}

/// A repository that says in its Makefile how it is tested, on a machine with both agents.
async fn clone_with_key(variable: &str) -> (Site, std::sync::Arc<agent_model::Model>) {
    let (mut site, (model, origin)) = (Site::new(BINARY), agent_model::Model::start().await);
    let path = format!("{}:{}", installed::path("PEER_PATH"), installed::path("PATH"));
    site.set_env("PATH", &path);
    site.set_env("ANTHROPIC_BASE_URL", &origin);
    site.set_env("OPENAI_BASE_URL", &format!("{origin}/v1"));
    site.set_env(variable, KEY);
    site.commit(&[("Makefile", "test:\n\tgrep -qx Hello greeting.txt\n")]).await;
    (site, model)
}

/// `script` gives the command a terminal, and passes on what is typed and what is shown.
fn at_a_terminal(site: &Site, arguments: &str) -> tollgate_rig::Process {
    site.start_program("script", &["-qefc", &format!("'{BINARY}' {arguments}"), "/dev/null"])
}

#[tokio::test]
async fn at_a_terminal_one_command_takes_a_clone_without_a_config_to_a_checked_branch() {
    for (variable, agent) in [("ANTHROPIC_API_KEY", "`default`"), ("OPENAI_API_KEY", "`codex`")] {
        let (site, model) = clone_with_key(variable).await;
        model.will([
            Run(WRITE_PLAN.into()),
            Say("PLAN_READY:feat/issue/1"),
            Run("echo Hello > greeting.txt".into()),
            Say("CRITERIA_MET:all"),
        ]);
        let mut terminal = at_a_terminal(&site, "request feat Greet");
        for (shown, typed) in
            [("Type one of", "accept\n"), ("Press Enter", "\n"), ("approve once", "approve\n")]
        {
            terminal.prints(shown).await;
            terminal.type_in(typed).await;
        }
        let ran = terminal.ended().await.exits(0);
        assert_has(
            &ran.stdout,
            &[agent, "make test", "ready for review", "git merge feat/issue/1"],
        );
        assert_eq!(site.git(&["show", "feat/issue/1:greeting.txt"]).await, "Hello\n");
    }
}

#[tokio::test]
async fn at_a_terminal_the_offer_can_be_declined_and_is_not_taken_by_what_was_typed_ahead() {
    let (site, model) = clone_with_key("ANTHROPIC_API_KEY").await;
    let mut terminal = at_a_terminal(&site, "request feat Greet");
    for (shown, typed) in [("Type one of", "accept\n\n"), ("Press Enter", "no\n")] {
        terminal.prints(shown).await;
        terminal.type_in(typed).await;
    }
    terminal.ended().await.exits(0).shows("typed ahead was ignored");
    assert_eq!((site.workflows().await.len(), model.calls().len()), (1, 0));
}

#[tokio::test]
async fn at_a_terminal_doctor_tries_the_detected_checks_and_init_picks_the_installed_agent() {
    let (mut site, model) = clone_with_key("OPENAI_API_KEY").await;
    site.run(&["doctor", "--checks"]).await.exits(1).shows("`make test` fails");
    site.run(&["init", "--terminal"]).await.exits(0).shows("checks  make test");
    let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    assert_has(&config, &["\n[agents.default]\nkind = \"codex\"", "\n[model]"]);

    site.env.remove("OPENAI_API_KEY");
    site.commit(&[("greeting.txt", "Hello\n")]).await;
    let entry = "[[repos]]\nname = 'shop'\nforge = 'local'";
    site.write("tollgate.toml", format!("{entry}\nsetup = ['mkdir deps']\nchecks = ['ls deps']"));
    site.run(&["doctor", "--checks"]).await.exits(0).shows("`mkdir deps` passes");
    site.run(&["doctor", "--checks"])
        .await
        .exits(0)
        .shows("copied from a stored environment")
        .shows("`ls deps` passes");
    assert!(model.calls().is_empty());
}
