//! What a reviewer would open beside a pull request's diff: the changed files, the places that use
//! what has changed, and the instructions that apply.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::WorkflowId;
use tollgate_workflows::effect::{Failure, Fallible, ReadSurroundings, Surroundings};
use tollgate_workflows::markdown::{clip, compile, one_line};
use tollgate_workflows::text;
use uuid::Uuid;

use super::excerpts::is_generated;
use super::scan::scan;
use crate::forge::{blocking, is_likely_secret};
use crate::workspace::instructions::{Focus, Instructions};
use crate::workspace::prepare::{Base, CONFIGURED};
use crate::workspace::run::{Run, RunDirs};
use crate::workspace::store::Store;
use crate::workspace::{Workspaces, files};

const MAX_INSTRUCTIONS_BYTES: usize = 32_000;
const MAX_CODE_BYTES: usize = 48_000;
const MAX_USAGES_BYTES: usize = 8_000;
const MAX_FILES: usize = 40;
const MAX_NAMES: usize = 12;
const MAX_LINE_CHARS: usize = 300;
/// No line farther than this from a change is shown.
const MAX_DISTANCE_LINES: usize = 1_000;

static HUNK: LazyLock<Regex> = LazyLock::new(|| compile(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@"));
/// In a changed line, or in a hunk's header, where git names the function that the hunk is in.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(?:(?:fn|def|fun|func|function|class|struct|enum|trait|interface|export const)\s+(?:\([^)]*\)\s*)?(\w{4,})|(?:public|protected|internal)\s[^=(]*?\b(\w{4,})\s*\()",
    )
});

/// What a pull request does to one file.
#[derive(Default)]
struct Changes {
    /// The first and last line of each hunk.
    hunks: Vec<(usize, usize)>,
    names: Vec<String>,
}

impl Workspaces {
    /// The head is fetched into a repository that is thrown away, so that a stranger's commits reach
    /// no other run.
    pub(in crate::workspace) async fn surroundings(
        &self,
        call: &ReadSurroundings,
    ) -> Fallible<Surroundings> {
        let folder = self.spare_folder().await?;
        let read = self.read_in(RunDirs::new(folder.path(), WorkflowId(Uuid::nil()), None), call);
        let (read, folder) = (read.await, folder.keep());
        // What cannot be removed now goes at the next start.
        let _ = blocking(move || files::remove(&folder).map_err(files::io_failure(&folder))).await;
        read
    }

    async fn read_in(&self, dirs: RunDirs, call: &ReadSurroundings) -> Fallible<Surroundings> {
        let ReadSurroundings { repo, base, number, head, target, paths } = call;
        dirs.create()?;
        let (store, queue) = (dirs.clear().await?, self.queue(repo).await);
        let base = Base { asked: base.as_ref(), setting: CONFIGURED };
        let (run, listing) = self.start(repo, base, dirs, store).await?;
        drop(queue);
        let (Run { store, state, .. }, remote) = (&run, self.remote(repo).await?);
        // A forge moves a pull request's ref a moment after it has announced the new head.
        let head = &match head {
            Some(head) if is_commit_id(head) && remote.try_fetch(store, head).await? => {
                head.clone()
            }
            _ => {
                let tip = self.fetch_head(repo, *number, &run, &listing).await?;
                head.clone().unwrap_or(tip)
            }
        };
        if !store.has_commit(head).await? {
            let (branch, repo, commit) = (format!("pull/{number}"), &repo.name, head);
            return Err(Failure::permanent(text!(workspace_no_commit, branch, repo, commit)));
        }
        let other = |name: &&String| **name != state.base && listing.branches.contains_key(*name);
        let target = match target.as_ref().filter(other) {
            Some(branch) => remote.fetch(store, branch).await?,
            None => state.base_tip.clone(),
        };
        let fork = store.merge_base(&target, head).await?.unwrap_or(target);

        let shown = paths.iter().filter(|path| !is_likely_secret(path) && !is_generated(path));
        let shown = Vec::from_iter(shown.take(MAX_FILES));
        let (mut code, mut names) = (String::new(), Vec::new());
        for (place, path) in shown.iter().enumerate() {
            let changes = changes(store, &fork, head, path).await?;
            // What a small file does not need goes to the next ones.
            let share = MAX_CODE_BYTES.saturating_sub(code.len()) / (shown.len() - place);
            code += &around(store, head, path, &changes.hunks, share).await?;
            names.extend(changes.names);
        }
        let usages = usages(store, head, &names, paths).await?;
        let instructions = Instructions::read(store, &state.base_tip).await?;
        let instructions = instructions.text(&Focus::on(paths.clone()), MAX_INSTRUCTIONS_BYTES);
        let [instructions, code, usages] =
            [instructions, code, usages].map(|text| self.0.options.secrets.redact(&text));
        Ok(Surroundings { instructions, code, usages })
    }
}

fn is_commit_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit())
}

async fn changes(store: &Store, fork: &str, head: &str, path: &str) -> Fallible<Changes> {
    let diff = ["--literal-pathspecs", "diff-tree", "-p", "-U0", fork, head, "--", path];
    let mut changes = Changes::default();
    let take = |line: &str| {
        if let Some(found) = HUNK.captures(line) {
            let number = |group| found.get(group)?.as_str().parse::<usize>().ok();
            let first = number(1).unwrap_or(1);
            changes.hunks.push((first, first + number(2).unwrap_or(1).saturating_sub(1)));
        }
        // Nothing elsewhere can use a name that only an added line has, unless it has changed too.
        if line.starts_with(['@', '-']) {
            let name = DEFINITION.captures(line).and_then(|it| it.get(1).or(it.get(2)));
            changes.names.extend(name.map(|name| name.as_str().to_owned()));
        }
        true
    };
    scan(store.git(&diff)?, b'\n', take).await?;
    Ok(changes)
}

/// The whole file with its lines' numbers if that fits, and otherwise the lines that are nearest to a
/// change. It is empty for a file that is gone or is no text.
async fn around(
    store: &Store,
    head: &str,
    path: &str,
    hunks: &[(usize, usize)],
    max_bytes: usize,
) -> Fallible<String> {
    let (mut number, mut lines, mut is_binary) = (0usize, Vec::new(), false);
    let take = |text: &str| {
        number += 1;
        is_binary |= text.contains('\0');
        let next = hunks.partition_point(|(_, last)| *last < number);
        let to_next = hunks.get(next).map(|(first, _)| first.saturating_sub(number));
        let before = next.checked_sub(1).and_then(|place| hunks.get(place));
        let distance = to_next.into_iter().chain(before.map(|(_, last)| number - last)).min();
        let distance = distance.unwrap_or(number);
        if distance <= MAX_DISTANCE_LINES {
            let line = format!("{number}: {}\n", clip(text.trim_end(), MAX_LINE_CHARS));
            // The diff has the changed lines already, so they get room last.
            lines.push((if distance == 0 { usize::MAX } else { distance }, number, line));
        }
        !is_binary && lines.len() < MAX_CODE_BYTES
    };
    scan(store.git(&["cat-file", "blob", &format!("{head}:{path}")])?, b'\n', take).await?;
    lines.sort();
    let mut spare = max_bytes;
    let fitting = lines.into_iter().map_while(|(_, number, line)| {
        spare = spare.checked_sub(line.len())?;
        Some((number, line))
    });
    let text = fitting.sorted().map(|(_, line)| line).join("");
    Ok(match is_binary || text.is_empty() {
        true => String::new(),
        false => format!("[{}, of {number} lines]\n{text}\n", one_line(path)),
    })
}

/// The lines of unchanged files that hold one of the names.
async fn usages(
    store: &Store,
    head: &str,
    names: &[String],
    changed: &[String],
) -> Fallible<String> {
    let mut found = String::new();
    if names.is_empty() {
        return Ok(found);
    }
    let patterns = Vec::from_iter(names.iter().unique().take(MAX_NAMES).flat_map(|it| ["-e", it]));
    let git = store.git(&["grep", "-IFwnz", "--max-count=3"])?.args(patterns).args([head, "--"]);
    let changed = BTreeSet::from_iter(changed.iter().map(String::as_str));
    let usage = |record: &str| {
        let hit = record.strip_prefix(head)?.strip_prefix(':')?;
        let (path, number, line) = hit.splitn(3, '\0').collect_tuple()?;
        let is_shown = !changed.contains(path) && !is_likely_secret(path) && !is_generated(path);
        is_shown.then(|| format!("{path}:{number}: {}\n", clip(line.trim(), MAX_LINE_CHARS)))
    };
    let take = |record: &str| {
        found.extend(usage(record));
        found.len() < MAX_USAGES_BYTES
    };
    scan(git, b'\n', take).await?;
    Ok(found)
}
