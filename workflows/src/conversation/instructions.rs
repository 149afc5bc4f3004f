//! What the channel's repositories tell their agents, which the assistant is told too.

use tollgate_events::conversation::ConversationEvent as Event;

use super::{Activity, Command, Commands, Conversation, prompts, repos};
use crate::effect::ReadInstructions;
use crate::{Context, record};

impl Conversation {
    /// Each turn reads them again, since a thread can last for days.
    pub(super) fn begin_turn(context: &Context) -> Commands {
        let repos = repos(context).iter().map(|it| it.repo.name.clone()).collect();
        [Event::TurnBegan {}, Event::InstructionsDue { repos }].map(Command::Record).into()
    }

    /// An answer can do without them, so after a failure those of the last turn stay.
    pub(super) fn read_instructions(&self, place: u32) -> Option<Activity<'_>> {
        let name = self.unread_instructions.get(&place)?;
        let read = move |text| record(Event::InstructionsRead { place, text });
        let activity = Activity::new(
            move |context| {
                let open = repos(context).into_iter().find(|it| it.repo.name == *name)?;
                let (repo, base) = (open.repo.clone(), open.work.base.clone());
                Some(ReadInstructions {
                    repo,
                    base,
                    max_bytes: prompts::instructions_room(context),
                })
            },
            move |text, _| {
                let known = self.instructions.get(name).map_or("", String::as_str);
                Ok(read((text != known).then_some(text)))
            },
        );
        Some(activity.on_failure(move |_, _| Some(read(None))))
    }

    /// Nothing is read of a repository that has been taken from the channel since the turn began.
    pub(super) fn skip_closed_repos(&self, context: &Context) -> Commands {
        let is_open = |name: &String| repos(context).iter().any(|it| it.repo.name == *name);
        let closed = self.unread_instructions.iter().filter(|(_, name)| !is_open(name));
        let skipped = closed.map(|(&place, _)| Event::InstructionsRead { place, text: None });
        skipped.map(Command::Record).collect()
    }
}
