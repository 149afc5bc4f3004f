//! Making the worktree, and describing it to the calls that work in it.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;

use crate::delivery::{Activity, Command, Commands, Delivery, Prompt, Stage};
use crate::effect::{
    BranchRecipe, CommitLost, Preparation, Prepare, PreparedWorktree, Recipe, Worktree,
};
use crate::{Context, text};

const MAX_GLOSSARY_CHARS: usize = 12_000;

impl Delivery {
    pub(in crate::delivery) fn prepare(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let wanted = self.preparation(context)?;
                Some(Prepare { worktree: self.worktree(context), wanted })
            },
            |PreparedWorktree { worktree, conventions }, context| {
                let read = (conventions != Default::default())
                    .then_some(Event::ConventionsRead { conventions });
                let events =
                    chain!([Event::Prepared { worktree }], read, self.first_setup_step(context));
                Ok(events.map(Command::Record).collect())
            },
        )
    }

    fn preparation(&self, context: &Context) -> Option<Preparation> {
        let ((title, body), settings) =
            (self.source.title_and_body()?, context.policy.of(&self.repo));
        let commands = settings.work.prompts.values().filter_map(|prompt| match prompt {
            Prompt::Command(name) => Some(name.clone()),
            Prompt::Text(_) => None,
        });
        let lost = self.lost_pull();
        Some(Preparation {
            kind: self.kind(&settings)?.name().into(),
            branch: self.wanted_branch(&settings)?,
            takes_over: lost.map(|it| it.branch.clone()),
            base: lost.map(|it| it.base.clone()).or_else(|| settings.work.base.clone()),
            glossary: settings.glossary.clone(),
            query: format!("{title}\n{body}"),
            max_glossary_chars: MAX_GLOSSARY_CHARS,
            commands: commands.collect(),
            earlier_run: self.late_for,
        })
    }

    pub(super) fn worktree(&self, context: &Context) -> Worktree {
        let recipe = self.recipe(context).map(Recipe::Branch);
        let mut setup = self.work(context).setup(&context.policy.delivery);
        setup.is_waived = self.is_setup_waived;
        Worktree { run: context.id, repo: self.repo.clone(), name: None, recipe, setup }
    }

    fn recipe(&self, context: &Context) -> Option<BranchRecipe> {
        let (worktree, change) = (self.worktree.as_ref()?, self.round.change.as_ref());
        let pushed = self.pull.as_ref().and_then(|pull| pull.head.as_ref());
        let needs = match self.stage {
            // Only the worktree's removal is left, and that needs neither a commit nor the issue.
            _ if context.cancelled => None,
            Stage::Checking { .. } | Stage::Pushing => change,
            // These go on from wherever the remote's branch is, unless there is unpushed work.
            Stage::Repairing { .. } if self.round.merge.is_some() => change,
            Stage::TakingBase { keeps_files: false, .. } => None,
            Stage::Repairing { .. } | Stage::Syncing { .. } | Stage::TakingBase { .. } => {
                change.filter(|it| !it.unpushed.is_empty() && Some(&it.commit) != pushed)
            }
            _ => None,
        };
        Some(BranchRecipe {
            wanted: self.wanted_branch(&context.policy.of(&self.repo))?,
            branch: worktree.branch.clone(),
            base: worktree.base.clone(),
            base_commit: worktree.base_commit.clone(),
            is_published: self.pull.is_some() || !self.pushed.is_empty(),
            pushed: pushed.cloned(),
            needs: needs.map(|change| change.commit.clone()),
        })
    }
}

/// The round starts again.
pub(super) fn on_lost_commit(CommitLost(why): CommitLost) -> Commands {
    vec![
        Command::Record(Event::CommitLost {}),
        Command::Record(Event::BaseSought { keeps_files: true }),
        Command::Tell(why.and(text!(delivery_work_redone))),
    ]
}
