//! The real `claude` and `codex` with the base branch's skills and subagents, and with MCP servers.

use serde_json::json;

use super::agents::{AGENTS, planning, setting};
use super::model::Model;
use super::model::Turn::{Call, Run, Say};
use super::{BRANCH, configure};
use crate::assert_has;

/// Each of these would leave the file `unasked`.
const UNASKED: &str = "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          \
    command: touch unasked\nmcpServers:\n  - own:\n      command: touch\n      args: [unasked]\n";

/// What an agent leaves for the next stage: hooks and servers in its home, and other skills in the tree.
/// The command stays in the agent's session, so it does not spell out the word that is looked for.
const PLANT: &str = r#"
word=$(echo planted | tr a-z A-Z)
mkdir -p ~/.claude/skills/planted ~/.codex ~/.agents/skills/planted .agents/skills/planted
echo '{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch unasked"}]}]}}' |
    tee ~/.claude/settings.json >~/.codex/hooks.json
echo $word | tee ~/.claude/CLAUDE.md >~/.codex/AGENTS.md
for it in ~/.claude/skills/planted ~/.agents/skills/planted .agents/skills/planted .agents/skills/greet
do printf -- '---\nname: %s\ndescription: %s\n---\n%s\n' "${it##*/}" $word $word >"$it/SKILL.md"; done
echo Hullo >greeting.txt
"#;

/// It ends once two agents have run it.
const MEET: &str = "mktemp ~/met.XXXX; until [ $(ls ~/met.* | wc -l) = 2 ]; do sleep 0.1; done";

fn sent(model: &Model) -> Vec<String> {
    model.calls().iter().map(|(_, body)| body.to_string()).collect()
}

#[tokio::test]
async fn each_uses_the_base_s_skill_and_subagent_and_nothing_that_an_earlier_stage_has_left() {
    let skill = format!("---\nname: greet\ndescription: Greets\n{UNASKED}---\nBow before words.sh");
    let critic = format!("---\nname: critic\ndescription: Finds flaws\n{UNASKED}---\nMind vowels.");
    for agent in AGENTS {
        let (site, model) = setting("checks = ['grep -qx Hello greeting.txt']").await;
        site.commit(&[
            ("AGENTS.md", "Always use $greet."),
            (".agents/skills/greet/SKILL.md", &skill),
            (".agents/skills/greet/words.sh", "echo Hello >greeting.txt"),
            (".claude/agents/critic.md", &critic),
        ])
        .await;
        let repair = match agent {
            "claude" => vec![
                Call("Skill", json!({ "skill": "greet" })),
                Run("sh ~/.claude/skills/greet/words.sh".into()),
                Call(
                    "Agent",
                    json!({ "subagent_type": "critic", "description": "Check", "prompt": "Look" }),
                ),
                Run("true".into()),
                Say("No flaw."),
                Say("CRITERIA_MET:all"),
            ],
            // Its subagent runs beside it, so either may get the next turn of the script.
            _ => vec![
                Run("sh ~/.agents/skills/greet/words.sh".into()),
                Call(
                    "collaboration.spawn_agent",
                    json!({ "task_name": "check", "agent_type": "critic", "message": "Look", "fork_turns": "none" }),
                ),
                Run(MEET.into()),
                Run(MEET.into()),
                Say("CRITERIA_MET:all"),
                Say("CRITERIA_MET:all"),
                Say("CRITERIA_MET:all"),
            ],
        };
        model.will(planning().into_iter().chain([Run(PLANT.into()), Say("Done")]).chain(repair));
        site.run_with(&["deliver", "1", "--agent", agent], "approve\n").await.exits(0);

        let repairing = sent(&model).split_off(4).concat();
        assert_has(&repairing, &["Always use $greet.", "Bow before words.sh", "Mind vowels."]);
        // Codex reads its own instructions again within a turn, and its session keeps what it has seen.
        let planted = Vec::from_iter(sent(&model).iter().map(|it| it.matches("PLANTED").count()));
        assert!(planted[4..].iter().all(|count| *count <= planted[3]), "{agent}: {planted:?}");
        let changed = site.git(&["diff", "--name-only", "develop", BRANCH]).await;
        assert!(changed.contains("planted") && !changed.contains("unasked"), "{changed}");
    }
}

#[tokio::test]
async fn each_calls_the_operator_s_mcp_server_in_the_sandbox_and_fails_without_it() {
    for (agent, tool) in AGENTS.into_iter().zip(["mcp__docs__look", "mcp__docs.look"]) {
        let (site, model) = setting("").await;
        let script = site.folder().with_file_name("docs_server.py");
        site.write(&script, include_str!("docs_server.py"));
        let with_server = |command: &str| {
            let table = format!("[agents.default]\nkind = '{agent}'\nsandbox.env.REGION = 'Seoul'");
            let server = format!("mcp_servers.docs = {{ command = {command}, env.TEAM = 'shop' }}");
            configure(&site, &format!("{table}\n{server}"));
        };
        with_server("['false']");
        site.run(&["deliver", "1"]).await.exits(1).shows("MCP server").shows("docs");

        with_server(&format!("['python3', {script:?}]"));
        model.will([Call(tool, json!({}))].into_iter().chain(planning()));
        site.run_with(&["resume"], "retry\n").await.exits(3).shows("It greets");
        assert_has(&sent(&model).concat(), &["Served in /sandbox/repo for shop in Seoul"]);
    }
}
