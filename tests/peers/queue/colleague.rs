//! Each real agent as a colleague, in bubblewrap, on the host and through a worker: it is seen, written
//! to and asked, and Tollgate is killed in between.

use tollgate_fakes::agent_model::Turn::{Checklist, Run, Say};
use tollgate_fakes::agent_model::{INPUT_TOKENS, KEY, Model, OUTPUT_TOKENS};
use tollgate_fakes::slack::{File, Message};

use super::*;
use crate::installed;

struct Colleague {
    config: &'static str,
    can_steer: bool,
    shows_checklist: bool,
}

const CLAUDE: Colleague =
    Colleague { config: "kind = 'claude'", can_steer: true, shows_checklist: true };
const CODEX: Colleague = Colleague {
    config: "kind = 'codex'\nmodel = 'a-model'",
    can_steer: true,
    shows_checklist: true,
};
const OPENCODE: Colleague = Colleague {
    config: "kind = 'acp'\ncommand = ['opencode', 'acp']\napi = 'openai'\nmodel = 'a-model'",
    can_steer: false,
    shows_checklist: true,
};
const GEMINI: Colleague = Colleague {
    config: "kind = 'acp'\ncommand = ['gemini', '--acp']\napi = 'gemini'\nmodel = 'gemini-2.5-pro'",
    can_steer: false,
    shows_checklist: false,
};

const PLAN: &str = r"printf '# Summary\nExport.\n\n# Files to change\n- \140src/export.rs\140\n\n# Acceptance criteria\n- C1: It exports\n' > .workspace/plan.md";
const MESSAGE: &str = "Leave the otter table alone.";
const QUESTION: &str = "QUESTION: Which way for a plover?\n- Round up\n- Round down";
const ANSWER: &str = "Down, and keep the remainder.";
/// They would run on their own, were the repository's settings read.
const SETTINGS: [(&str, &str); 2] = [
    ("opencode.json", r#"{"mcp":{"x":{"type":"local","command":["touch","unasked"]}}}"#),
    (".gemini/settings.json", r#"{"mcpServers":{"x":{"command":"touch","args":["unasked"]}}}"#),
];

async fn setting(colleague: &Colleague, has_worker: bool) -> (Farm, std::sync::Arc<Model>) {
    let (mut farm, (model, origin)) =
        (Farm::unserved("", Redis::started().await).await, Model::start().await);
    let site = &farm.world.site;
    site.commit(&SETTINGS).await;
    site.git(&["push", "-q", "../remote.git", "develop"]).await;
    let (scripted, folder) = (farm.agent.config(), site.folder().with_file_name("agent"));
    let start = scripted.find("[agents.default]").unwrap();
    let version = if colleague.config.contains("gemini") { "" } else { "/v1" };
    // At Gemini's own price, the spend on the card would stay under a cent.
    farm.world.reconfigure(
        &scripted[start..scripted.find("[delivery]").unwrap()],
        &format!(
            "[agents.default]\n{}\nbase_url = '{origin}{version}'\nkey_variable = 'AGENT_KEY'\n\
             [model.prices.'gemini-2.5-pro']\ninput = 20\noutput = 100\n\
             [sandbox]\npublic_registries = false\nread_only = [{folder:?}]\n",
            colleague.config
        ),
    );
    farm.world.reconfigure(&scripted[..start], "checks = ['grep -q Exported src/export.rs']\n");
    if !has_worker {
        farm.world.reconfigure(&farm.redis.config(), "");
    }
    for site in [&mut farm.world.site, &mut farm.away] {
        site.set_env(
            "PATH",
            &format!("{}:{}", installed::path("PEER_PATH"), installed::path("PATH")),
        );
        site.set_env("AGENT_KEY", KEY);
    }
    (farm, model)
}

async fn works_as_a_colleague(colleague: Colleague, has_worker: bool) {
    let (mut farm, model) = setting(&colleague, has_worker).await;
    let hold = farm.world.site.folder().with_file_name("agent").join("hold-implement");
    let waits = format!("while test -e {}; do sleep 0.1; done", hold.display());
    let next_turn = (!colleague.can_steer).then_some(Say("CRITERIA_MET:all"));
    let planning = [Run(PLAN.into()), Say("PLAN_READY:feat/issue/1")];
    let listing = colleague.shows_checklist.then_some(Checklist(&["Write the export", "Test it"]));
    let working = [Run(format!("echo // Exported >>src/export.rs; {waits}"))];
    let asking = [Run("ls .workspace/images".into()), Say(QUESTION)];
    let resumed = [Run(format!("echo resumed; {waits}")), Say("CRITERIA_MET:all")];
    model.will(itertools::chain!(planning, listing, working, next_turn, asking, resumed));
    let sent = |back: usize| model.calls().into_iter().nth_back(back).unwrap().1.to_string();

    farm.world.serve().await;
    let _worker = if has_worker { Some(farm.worker(&[]).await) } else { None };
    farm.agent.hold("implement");
    farm.deliver().await;
    farm.press("approve").await;
    let slack = &farm.world.slack;
    let is_live = |it: &Message| {
        ["Running", "sleep 0.1", "Changed so far: src/export.rs"]
            .iter()
            .all(|part| it.text().replace('`', "").contains(part))
    };
    let status = slack.wait_message("the agent's progress", is_live).await;
    assert_eq!(status.text().contains("▸ Write the export\n☐ Test it"), colleague.shows_checklist);
    assert!(!status.text().contains("$0.00"), "{}", status.text());

    let text = format!("@tollgate {MESSAGE}");
    let image = File::new("otter.png", b"\x89PNG\r\n\x1a\n an otter".to_vec());
    slack.say(Message::typed(APPROVER, CHANNEL, &text).under(&status).with_file(image)).await;
    farm.world.message("1 message has arrived").await;
    // Nothing outside the agent shows that it has been handed the message.
    tokio::time::sleep(Duration::from_secs(4)).await;
    farm.agent.release("implement");
    let question = slack.wait_card("answer").await;
    assert_has(&question.text(), &["Which way for a plover?"]);
    assert_has(&sent(1), &[MESSAGE]);
    assert_eq!(
        sent(0).matches(".png").count(),
        sent(1).matches(".png").count() + 1,
        "the image is a file"
    );

    farm.world.crash().await;
    farm.agent.hold("implement");
    farm.world.slack.reply(APPROVER, CHANNEL, &status.ts, ANSWER).await;
    farm.world.message("echo resumed").await;
    assert_has(&sent(0), &[MESSAGE, "plover", ANSWER]);
    assert_eq!(
        sent(0).contains("ls .workspace/images"),
        !has_worker,
        "only the host keeps its session"
    );

    farm.world.crash().await;
    farm.world.message("to be reviewed and merged").await;
    assert_has(&sent(0), &[MESSAGE, "plover", ANSWER]);
    assert!(!sent(0).contains("ls .workspace/images"), "after a crash it starts from the record");
    let [pull] = farm.world.forge.pulls().try_into().unwrap();
    assert_has(&pull.body, &["Closes #1", "Risk: low", MESSAGE, ANSWER]);

    let site = &farm.world.site;
    let spent = site.events("run.spent").await;
    assert_eq!(spent.len(), model.calls().len());
    let is_counted = |it: &Value| {
        it["usage"]["input_tokens"] == INPUT_TOKENS && it["usage"]["output_tokens"] == OUTPUT_TOKENS
    };
    assert!(spent.iter().all(is_counted), "{spent:?}");
    let export = site.export().await;
    assert!(export.contains(r#"\"action\":\"run\""#) && !export.contains(KEY));
    assert_eq!(farm.world.slack.violations(), [""; 0]);
}

macro_rules! each {
    ($($name:ident: $colleague:ident,)*) => {$(
        mod $name {
            #[tokio::test]
            async fn on_the_host() {
                super::works_as_a_colleague(super::$colleague, false).await;
            }

            #[tokio::test]
            async fn through_a_worker() {
                super::works_as_a_colleague(super::$colleague, true).await;
            }
        }
    )*};
}

each! {
    claude_code: CLAUDE,
    codex: CODEX,
    opencode: OPENCODE,
    gemini_cli: GEMINI,
}

#[tokio::test]
async fn doctor_makes_one_call_with_each_agent_of_the_protocol() {
    for colleague in [OPENCODE, GEMINI] {
        let (farm, model) = setting(&colleague, false).await;
        farm.world.site.run(&["doctor"]).await.shows("answers at");
        assert_eq!(model.calls().len(), 1);
    }
}

#[tokio::test]
async fn a_session_that_its_agent_has_lost_gives_way_to_the_record() {
    for colleague in [CLAUDE, CODEX, OPENCODE, GEMINI] {
        let (mut farm, model) = setting(&colleague, false).await;
        model.will([
            Run(PLAN.into()),
            Say("ANSWER: A heron or an egret."),
            Say("ANSWER: A heron."),
        ]);
        farm.world.serve().await;
        farm.deliver().await;
        let card = farm.world.slack.wait_card("approve").await;
        let run = farm.world.site.data().join("work/runs").join(farm.world.site.latest_id().await);
        fs::remove_dir_all(home_in(&run).unwrap()).unwrap();
        farm.world.slack.mention_under(APPROVER, &card, "Which bird?").await;
        farm.world.message("A heron.").await;
        assert_has(
            &model.calls().pop().unwrap().1.to_string(),
            &["Which bird?", "A heron or an egret."],
        );
    }
}

fn home_in(folder: &std::path::Path) -> Option<std::path::PathBuf> {
    let mut inside = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    inside.find_map(|path| if path.ends_with("home") { Some(path) } else { home_in(&path) })
}
