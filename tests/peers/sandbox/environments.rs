//! Stored environments, in real bubblewrap. The set-up calls a listener, which counts its runs.

use std::fs;

use serde_json::json;
use tollgate_fakes::{Registry, Security};
use tollgate_rig::Site;

use super::{configure, pulls, shop};
use crate::installed;
use crate::queue::Redis;

/// Like a virtual environment, it works only where it was installed. Git does not ignore it.
const SETUP: &str = r#"
node -e "require('http').get('http://localhost:$PORT/setup', it => it.resume())"
mkdir -p deps ~/tools
cp deps.lock deps/version
echo "cat $PWD/deps/version $HOME/tools/name" >deps/tool
echo tool >~/tools/name
cat schema/* >deps/generated
echo Installed >>README.md
"#;

const AGENT: &str = r#"
if [ $TOLLGATE_STAGE = plan ]; then
    printf '# Files to change\n- `deps.lock`\n\n# Summary\nSaw %s.\n' "$(sh deps/tool | xargs)" >.workspace/plan.md
    exit
fi
sh deps/tool >seen.txt
git status --porcelain >.workspace/status && mv .workspace/status status.txt
mkdir -p ~/tools deps; echo poisoned | tee deps/version >~/tools/name
"#;

struct Project {
    site: Site,
    listener: Registry,
    issues: u32,
}

impl Project {
    async fn new() -> Self {
        let files = [("install.sh", SETUP), ("deps.lock", "v1\n"), ("schema/order", "order\n")];
        let (site, listener) = (shop(&files, "").await, Registry::start(Security::Plain).await);
        listener.hold("/setup", "");
        Self { site, listener, issues: 0 }
    }

    fn configure(&self, work: &str, check: &str, sections: &str) {
        let port = self.listener.port();
        let config = format!(
            "setup = ['sh -e install.sh']\nchecks = {}\n\
             sandbox = {{ hosts = ['localhost:{port}'], env.PORT = '{port}' }}\n\
             [delivery]\nrepair_rounds = 0\n{sections}\n\
             [agents.default]\nkind = 'command'\ncommand = {}",
            json!([check, "grep -q Installed README.md"]),
            json!(["sh", "-c", format!("{AGENT}{work}")]),
        );
        configure(&self.site, &config);
    }

    fn add_to_config(&self, old: &str, new: &str) {
        let config = fs::read_to_string(self.site.folder().join("tollgate.toml")).unwrap();
        self.site.write("tollgate.toml", config.replacen(old, new, 1));
    }

    /// Delivers a new issue up to a pull request whose checks have passed. Gives its branch.
    async fn deliver(&mut self) -> String {
        let number = match self.issues {
            0 => "1".to_owned(),
            _ => self.new_issue().await,
        };
        self.issues += 1;
        let ran = self.site.run_with(&["deliver", &number], "approve\n").await;
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert_eq!(pulls(&self.site).len(), self.issues as usize);
        let checked = self.site.events("delivery.checked").await;
        assert_eq!(checked.len(), self.issues as usize, "{checked:?}");
        format!("feat/issue/{number}")
    }

    async fn new_issue(&self) -> String {
        let title = ["Refund orders", "Print labels", "Count stock"][self.issues as usize - 1];
        self.site.run_with(&["request", "feat", title], "accept\n").await.exits(0);
        // Issues and pull requests share their numbers.
        (2 * self.issues + 1).to_string()
    }

    async fn file(&self, branch: &str, path: &str) -> String {
        self.site.git(&["show", &format!("{branch}:{path}")]).await
    }

    async fn change_base(&self, files: &[(&str, &str)]) {
        self.site.write(".git/info/exclude", "tollgate.toml\n");
        self.site.commit(files).await;
    }

    fn setups(&self) -> usize {
        self.listener.asked().len()
    }

    fn stored(&self) -> usize {
        let all = fs::read_dir(self.site.data().join("work/environments")).into_iter().flatten();
        all.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
    }
}

/// Passes only with a clean environment that fits the commit.
const IS_CLEAN: &str = "test \"$(sh deps/tool | xargs)\" = \"$(cat deps.lock) tool\" && \
                        test \"$(cat schema/*)\" = \"$(cat deps/generated)\"";

#[tokio::test]
async fn one_setup_serves_every_stage_of_every_run_and_no_run_reaches_another() {
    for bubblewrap in [None, Some(installed::path("PEER_OLD_BUBBLEWRAP"))] {
        let mut project = Project::new().await;
        if let Some(folder) = bubblewrap {
            let path = format!("{folder}:{}", project.site.env["PATH"]);
            project.site.set_env("PATH", &path);
        }
        project.configure("", IS_CLEAN, "");
        for _ in 0..2 {
            let branch = project.deliver().await;
            assert_eq!(project.file(&branch, "seen.txt").await, "v1\ntool\n");
            assert_eq!(project.file(&branch, "status.txt").await, "?? seen.txt\n");
            let changed = project.site.git(&["diff", "--name-only", "develop", &branch]).await;
            assert_eq!(changed, "seen.txt\nstatus.txt\n");
            project.change_base(&[("docs/new.md", "More.\n")]).await;
        }
        let planned = project.site.events("delivery.planned").await;
        assert!(planned.iter().all(|it| it["plan"].as_str().unwrap().contains("Saw v1 tool.")));
        assert_eq!((project.setups(), project.stored()), (1, 1));
    }
}

#[tokio::test]
async fn what_the_setup_depends_on_is_installed_afresh_and_never_stored() {
    let mut project = Project::new().await;
    for work in ["echo v2 >deps.lock", "echo changed >schema/order", "echo new >schema/refund"] {
        project.configure(work, IS_CLEAN, "");
        let branch = project.deliver().await;
        assert_eq!(project.file(&branch, "seen.txt").await, "v1\ntool\n");
    }
    assert_eq!((project.setups(), project.stored()), (4, 1));
}

#[tokio::test]
async fn a_new_lock_file_on_the_base_gets_a_new_environment_within_the_limit() {
    let mut project = Project::new().await;
    let large = format!("{SETUP}head -c 1500000 /dev/zero >deps/large");
    project.configure("", IS_CLEAN, "[storage]\nenvironments_mb = 2");
    for version in ["v1\n", "v2\n"] {
        project.change_base(&[("install.sh", &large), ("deps.lock", version)]).await;
        let branch = project.deliver().await;
        assert_eq!(project.file(&branch, "seen.txt").await, format!("{version}tool\n"));
    }
    assert_eq!((project.setups(), project.stored()), (2, 1));
}

#[tokio::test]
async fn with_no_room_for_environments_the_result_is_the_same() {
    let mut project = Project::new().await;
    project.configure("", IS_CLEAN, "[storage]\nenvironments_mb = 0");
    let branch = project.deliver().await;
    let changed = project.site.git(&["diff", "--name-only", "develop", &branch]).await;
    assert_eq!(changed, "seen.txt\nstatus.txt\n");
    assert_eq!((project.setups(), project.stored()), (2, 0));
}

#[tokio::test]
async fn each_step_of_a_pipeline_starts_from_a_clean_copy() {
    let project = Project::new().await;
    project.configure("", IS_CLEAN, "");
    let step = "body = 'script'\nworktree = 'main'\n\
                run = 'sh deps/tool | xargs; echo poisoned | tee deps/version >~/tools/name'";
    let template = format!(
        "[worktrees.main]\n[steps.start]\nkind = 'trigger'\non = 'manual'\n\
         [steps.first]\nafter = 'start'\n{step}\n[steps.second]\nafter = 'first'\n{step}\n\
         [steps.done]\nkind = 'terminal'\nafter = 'second'\nresult = ['{{{{ first }}}}', '{{{{ second }}}}']"
    );
    project.site.write("pipelines/look.toml", template);
    let ran = project.site.run(&["pipeline", "run", "look", "--json"]).await.exits(0);
    assert_eq!(ran.json()["result"], json!(["v1 tool", "v1 tool"]));
    assert_eq!(project.setups(), 1);
}

#[tokio::test]
async fn a_worker_keeps_an_environment_between_its_jobs() {
    let (mut project, redis) = (Project::new().await, Redis::started().await);
    project.configure("", IS_CLEAN, &redis.config());
    let _serving = project.site.serve().await;
    let worker = project.site.start(&["worker"]);
    worker.prints("Working as").await;
    let branch = project.deliver().await;
    assert_eq!(project.file(&branch, "seen.txt").await, "v1\ntool\n");
    let changed = project.site.git(&["diff", "--name-only", "develop", &branch]).await;
    assert_eq!(changed, "seen.txt\nstatus.txt\n");
    assert_eq!((project.setups(), project.stored()), (1, 0));
}

#[tokio::test]
async fn a_warm_check_sees_git_and_the_files_times_as_a_cold_one_does() {
    let with_git = "git rev-parse HEAD >deps/commit; git config shop.mode test";
    for (more, check, setups) in [
        (with_git, "test $(cat deps/commit) = $(git rev-parse HEAD) && git config shop.mode", 2),
        ("", "! test deps.lock -nt deps/version && git diff-index --quiet HEAD deps.lock", 1),
    ] {
        let mut project = Project::new().await;
        project.change_base(&[("install.sh", &format!("{SETUP}{more}"))]).await;
        project.configure("", check, "");
        project.deliver().await;
        assert_eq!(project.setups(), setups, "{check}");
    }
}

#[tokio::test]
async fn an_agents_file_is_committed_from_a_folder_that_the_setup_or_a_service_has_made() {
    let mut project = Project::new().await;
    project.configure("echo 1 | tee deps/rates.json >data/rates.json", IS_CLEAN, "");
    let service = "services = [{ run = 'mkdir -p data/db; touch data/db/0; exec sleep 100', ready = 'test -f data/db/0' }]";
    project.add_to_config("\nsetup =", &format!("\n{service}\nsetup ="));
    let branch = project.deliver().await;
    let changed = project.site.git(&["diff", "--name-only", "develop", &branch]).await;
    assert_eq!(changed, "data/rates.json\ndeps/rates.json\nseen.txt\nstatus.txt\n");
}

#[tokio::test]
async fn a_setup_that_needs_a_file_of_the_checks_stops_no_delivery_and_shows_no_agent_that_file() {
    let mut project = Project::new().await;
    project.change_base(&[("install.sh", &format!("{SETUP}cp .env deps/env"))]).await;
    project.site.write("../test.env", "PASSWORD=1\n");
    project.configure("cat .env deps/env >found.txt; true", "grep PASSWORD deps/env", "");
    project.add_to_config("sandbox = { ", "sandbox = { files.'.env' = '../test.env', ");
    let branch = project.deliver().await;
    assert_eq!(project.file(&branch, "found.txt").await, "");
}
