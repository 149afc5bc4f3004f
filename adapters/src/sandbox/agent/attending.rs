//! What the host does beside a running agent: it shows the progress, and passes messages on.

use std::convert::Infallible;
use std::future::pending;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use tollgate_events::Digest;
use tollgate_workflows::Steering;

use super::protocol::Dialogue;
use super::touched::FileStamps;
use crate::mutex::Mutex;
use crate::pictures::media_type;
use crate::sandbox::Execution;
use crate::workspace::NOTES;

const LISTEN_EVERY: Duration = Duration::from_millis(250);
const SHOW_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A large tree is looked at less often, so that looking takes at most this share of the time.
const LOOK_SHARE: u32 = 10;
const MAX_IMAGES_BYTES: usize = 12 << 20;

const NEW_MESSAGES: &str = "# New messages\n\nAn approver has written while you were working. Do what \
    they ask, or say why not with `ANSWER:`. Then go on, and end with your signals as before.";

/// Text for an agent, with the images that it names.
#[derive(Default)]
pub(super) struct WithImages {
    pub(super) text: String,
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
}

impl Execution {
    /// `tree` is the worktree as the agent sees it.
    pub(super) async fn images(&self, pictures: &[Digest], tree: &Path) -> WithImages {
        let (mut lines, mut files, mut room) = (Vec::new(), Vec::new(), MAX_IMAGES_BYTES);
        for digest in pictures {
            let bytes = match self.sandbox.0.pictures.get(digest).await {
                Some((_, bytes)) => Some(bytes),
                None => self.meter.picture(*digest).await,
            };
            let found =
                bytes.filter(|it| it.len() <= room).and_then(|it| Some((media_type(&it)?, it)));
            let Some((kind, bytes)) = found else {
                lines.push(format!("- {} is not available.", digest.short()));
                continue;
            };
            let path =
                format!("{NOTES}/images/{}.{}", digest.short(), kind.trim_start_matches("image/"));
            lines.push(format!("- {} is the file `{path}`.", digest.short()));
            room -= bytes.len();
            files.push((tree.join(path), bytes));
        }
        let text = match lines.is_empty() {
            true => String::new(),
            false => format!(
                "\n\n# Images\n\nLook at those that matter.\n\n{}\n",
                lines.iter().join("\n")
            ),
        };
        WithImages { text, files }
    }

    /// With the number of the last statement in it.
    pub(super) async fn new_messages(&self, after: u32, tree: &Path) -> Option<(u32, WithImages)> {
        let Steering { through, text, pictures } = self.meter.steering(after).await?;
        let WithImages { text: images, files } = self.images(&pictures, tree).await;
        Some((through, WithImages { text: format!("{NEW_MESSAGES}\n\n{text}{images}"), files }))
    }

    /// `tree` is the worktree as the agent sees it. Without `listens`, no message is passed on.
    pub(super) async fn listen(
        &self,
        dialogue: &Mutex<Dialogue>,
        listens: bool,
        tree: &Path,
    ) -> Infallible {
        loop {
            sleep(LISTEN_EVERY).await;
            dialogue.lock().tick();
            let after = dialogue.lock().listens_after().filter(|_| listens);
            if let Some(after) = after
                && let Some((through, WithImages { text, files })) =
                    self.new_messages(after, tree).await
            {
                dialogue.lock().steer(through, &text, files);
            }
        }
    }

    pub(super) async fn show_progress(
        &self,
        dialogue: &Mutex<Dialogue>,
        tree: &Path,
        before: Option<FileStamps>,
    ) -> Infallible {
        let changed = Mutex::<Vec<String>>::default();
        let showing = async {
            let mut shown = None;
            loop {
                let files = changed.lock().iter().map(|path| self.redact(path)).collect();
                let progress = dialogue.lock().progress().with_files(files);
                if shown.replace(progress.clone()).unwrap_or_default() != progress {
                    self.meter.show(progress).await;
                }
                sleep(SHOW_EVERY).await;
            }
        };
        let looking = async {
            let Some(before) = before else { return pending().await };
            let mut pause = LOOK_EVERY;
            loop {
                sleep(pause).await;
                let began = Instant::now();
                if let Some(now) = stamps(tree).await {
                    *changed.lock() = now.changed_since(&before);
                }
                pause = LOOK_EVERY.max(began.elapsed() * LOOK_SHARE);
            }
        };
        tokio::select! {
            never = showing => never,
            never = looking => never,
        }
    }
}

pub(super) async fn stamps(tree: &Path) -> Option<FileStamps> {
    let tree = tree.to_owned();
    spawn_blocking(move || FileStamps::of(&tree)).await.ok()?
}
