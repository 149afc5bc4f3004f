//! The thread assistant, between fakes of Slack, GitHub, Notion, Figma and the model. `mentions` has
//! how a mention arrives.

mod commands;
mod context;
mod deliveries;
mod edges;
mod recorded;
mod story;

use std::ops::{Deref, DerefMut};

use serde_json::json;
use tollgate_fakes::model::{Prompt, Reply};
use tollgate_fakes::slack::{APPROVER, CHANNEL, Message, REQUESTER};
use tollgate_fakes::{Figma, Notion, eventually, notion};
use tollgate_rig::{Setup, World};

use crate::delivery::{Agent, equip};
use crate::{assert_has, unserved};

const BUILDS: &str = r#"
[repos.builds.ios]
workflow = "ios.yml"
inputs = { flavor = ["dev", "prod"] }
install_url = "https://builds.test/{{ target }}/{{ run_id }}?flavor={{ inputs.flavor }}"

[repos.builds.android]
workflow = "android.yml"
"#;

/// One thread, whose root a person has written.
struct Room {
    world: World,
    agent: Agent,
    notion: Notion,
    figma: Figma,
    root: Message,
}

impl Deref for Room {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Room {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

/// `sections` go after the repository's table.
async fn unserved_room(sections: &str) -> Room {
    let mut world = unserved(Setup::default()).await;
    let (agent, notion, figma) = (equip(&world).await, Notion::start().await, Figma::start().await);
    world.site.set_env("NOTION_TOKEN", notion.token());
    world.site.set_env("FIGMA_TOKEN", figma.token());
    world.github.set_permission("actions", Some("write"));
    world.repo.workflow("ios.yml", &["flavor"]).workflow("android.yml", &[]);
    let (pages, designs) = (notion.url(), figma.url());
    let services = format!("[notion]\napi_url = \"{pages}\"\n[figma]\napi_url = \"{designs}\"");
    world.reconfigure(
        "[agents.default]",
        &format!("{BUILDS}\n{sections}\n{services}\n[agents.default]"),
    );
    let root = world.slack.plant(Message::typed(REQUESTER, CHANNEL, "About the export"));
    Room { world, agent, notion, figma, root }
}

async fn room(sections: &str) -> Room {
    let mut room = unserved_room(sections).await;
    room.serve().await;
    room
}

impl Room {
    fn write(&self, text: &str) -> Message {
        self.slack.plant(Message::typed(REQUESTER, CHANNEL, text).under(&self.root))
    }

    async fn mention(&self, user: &str, text: &str) -> Message {
        self.slack.mention_under(user, &self.root, text).await
    }

    /// Waits for a message in the thread that comes after this one and holds the text.
    async fn after(&self, earlier: &Message, text: &str) -> Message {
        let fits = |it: &Message| {
            it.root_ts() == self.root.ts && it.ts > earlier.ts && it.text().contains(text)
        };
        self.slack.wait_message(text, fits).await
    }

    async fn ask(&self, text: &str, answer: &str) -> Message {
        self.after(&self.mention(REQUESTER, text).await, answer).await
    }

    async fn card(&self, title: &str) -> Message {
        let fits = |it: &Message| it.has_button("approve") && it.text().contains(title);
        let card = self.slack.wait_message(title, fits).await;
        assert_eq!(card.root_ts(), self.root.ts);
        card
    }

    async fn approve(&self, title: &str) -> Message {
        let card = self.card(title).await;
        self.slack.click(APPROVER, &card, "approve").await;
        let is_decided = || self.slack.current(&card).filter(|it| it.buttons().is_empty());
        eventually("the card to lose its buttons", is_decided).await
    }

    async fn runs(&self, count: usize) -> Vec<tollgate_fakes::github::Run> {
        let mut runs =
            eventually("the runs", || Some(self.repo.runs()).filter(|it| it.len() == count)).await;
        runs.sort_by(|a, b| a.workflow.cmp(&b.workflow));
        runs
    }

    /// The model makes these calls, and then says what they gave.
    fn echoes(&self, calls: Vec<(&'static str, serde_json::Value)>) {
        self.model.respond(move |prompt: &Prompt| match prompt.results().join("\n") {
            none if none.is_empty() => Reply::calls(calls.clone()),
            results => format!("Results:\n\n```\n{results}\n```").as_str().into(),
        });
    }
}
