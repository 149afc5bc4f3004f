//! The branches of a repository, which real git keeps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use tempfile::TempDir;

const IDENTITY: [&str; 4] = ["-c", "user.name=Forge", "-c", "user.email=noreply@forge.invalid"];

/// The last commit of each branch.
pub(crate) type Tips = BTreeMap<String, String>;

/// Those of a bare repository. Without one there are none.
#[derive(Clone, Default)]
pub(crate) struct Branches(
    pub(crate) Option<PathBuf>,
    #[expect(dead_code, reason = "it keeps the folder of a copy")] Option<Arc<TempDir>>,
);

/// By its full path, since Rust starts any other program with a fork, which is slow in a large process.
static GIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&path).map(|folder| folder.join("git"));
    places.find(|place| place.is_file()).expect("git is installed")
});

/// Git, with none of this machine's settings.
pub(crate) fn git_command() -> Command {
    let mut git = Command::new(&*GIT);
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

fn write(path: &Path, text: &str) {
    let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| std::fs::write(path, text)).expect("the folder is writable");
}

impl Branches {
    /// A bare copy of a local repository, and the copy's folder.
    pub(crate) fn copy_of(source: &Path) -> (Self, PathBuf) {
        let folder = TempDir::new().expect("a temporary folder");
        let bare = folder.path().join("remote.git");
        let clone = git_command().args(["clone", "--bare", "--"]).args([source, &bare]).output();
        let clone = clone.expect("git is installed");
        assert!(clone.status.success(), "{}", String::from_utf8_lossy(&clone.stderr));
        (Self(Some(bare.clone()), Some(Arc::new(folder))), bare)
    }

    /// The bare repository. If none was given, it is made now, with one commit of these files.
    pub(crate) fn served<'a>(
        &mut self,
        branch: &str,
        files: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> PathBuf {
        if let Some(bare) = &self.0 {
            return bare.clone();
        }
        let source = TempDir::new().expect("a temporary folder");
        for (path, text) in files {
            write(&source.path().join(path), text);
        }
        for step in [
            &["init", "-b", branch][..],
            &["add", "."],
            &["commit", "--allow-empty", "-m", "Start"],
        ] {
            let done = git_command().current_dir(&source).args(IDENTITY).args(step).output();
            assert!(done.expect("git is installed").status.success());
        }
        let (copy, bare) = Self::copy_of(source.path());
        *self = copy;
        bare
    }

    pub(crate) fn default_branch(&self) -> String {
        self.git(&["symbolic-ref", "--short", "HEAD"]).expect("the source is on a branch")
    }

    /// The path and text of each file of the default branch that is UTF-8.
    pub(crate) fn text_files(&self) -> Vec<(String, String)> {
        let paths =
            self.output(&["ls-tree", "-r", "-z", "--name-only", "HEAD"]).unwrap_or_default();
        let read = |path: &str| {
            let bytes = self.output(&["cat-file", "blob", &format!("HEAD:{path}")])?;
            Some((path.to_owned(), String::from_utf8(bytes).ok()?))
        };
        String::from_utf8_lossy(&paths).split_terminator('\0').filter_map(read).collect()
    }

    pub(crate) fn tip(&self, branch: &str) -> Option<String> {
        self.tips().remove(branch)
    }

    /// A list asks once for all its items, since starting git for each is slow.
    pub(crate) fn tips(&self) -> Tips {
        let format = "--format=%(refname:lstrip=2) %(objectname)";
        let lines = self.git(&["for-each-ref", format, "refs/heads"]).unwrap_or_default();
        let pairs = lines.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(branch, tip)| (branch.to_owned(), tip.to_owned())).collect()
    }

    /// A branch's name, or a commit's.
    pub(crate) fn commit(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    pub(crate) fn contains(&self, tip: &str, commit: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", commit, tip]).is_some()
    }

    pub(crate) fn conflict(&self, base: &str, commit: &str) -> bool {
        !base.is_empty() && self.git(&["merge-tree", "--write-tree", base, commit]).is_none()
    }

    /// Makes a merge commit on `base`, and returns the messages of the commits that it brought.
    pub(crate) fn merge(&self, base: &str, commit: &str) -> Option<String> {
        let old = self.tip(base)?;
        let messages = self.git(&["log", "--format=%B", &format!("{old}..{commit}")])?;
        let tree = self.git(&["merge-tree", "--write-tree", &old, commit])?;
        let new = self.git(&["commit-tree", "-m", "Merge", "-p", &old, "-p", commit, &tree])?;
        self.git(&["update-ref", &format!("refs/heads/{base}"), &new])?;
        Some(messages)
    }

    /// Makes `branch` anew, as one commit on top of `base` that writes these paths and texts.
    pub(crate) fn add_branch(&self, branch: &str, base: &str, files: &[(&str, &str)]) {
        let (folder, bare) = (TempDir::new().expect("a temporary folder"), self.0.as_ref());
        let (work, bare) = (folder.path().join("work"), bare.expect("a repository is attached"));
        std::fs::create_dir(&work).expect("the folder is writable");
        let run = |arguments: &[&str]| {
            let mut git = git_command();
            git.env("GIT_DIR", bare).env("GIT_WORK_TREE", &work);
            git.env("GIT_INDEX_FILE", folder.path().join("index")).current_dir(&work);
            let done = git.args(IDENTITY).args(arguments).output().expect("git is installed");
            assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
            String::from_utf8_lossy(&done.stdout).trim().to_owned()
        };
        run(&["read-tree", base]);
        for (path, text) in files {
            write(&work.join(path), text);
            run(&["update-index", "--add", "--", path]);
        }
        let commit = run(&["commit-tree", "-m", branch, "-p", base, &run(&["write-tree"])]);
        run(&["update-ref", &format!("refs/heads/{branch}"), &commit]);
    }

    /// The old path of each renamed file, by its new one.
    pub(crate) fn renames(&self, base: &str, commit: &str) -> BTreeMap<String, String> {
        let range = format!("{base}...{commit}");
        let listed = self.git(&["diff", "--name-status", "--diff-filter=R", "-z", &range]);
        let listed = listed.unwrap_or_default();
        let fields = Vec::from_iter(listed.split_terminator('\0'));
        fields.chunks(3).map(|it| (it[2].to_owned(), it[1].to_owned())).collect()
    }

    /// Each changed file's path and hunks.
    pub(crate) fn patches(&self, base: &str, commit: &str) -> Option<Vec<(String, String)>> {
        let range = format!("{}...{commit}", self.commit(base)?);
        let patch = |path: &str| {
            let diff = self.git(&["diff", &range, "--", path])?;
            let hunks = Vec::from_iter(diff.lines().skip_while(|line| !line.starts_with("@@")));
            Some((path.to_owned(), hunks.join("\n")))
        };
        self.git(&["diff", "--name-only", "-z", &range])?
            .split_terminator('\0')
            .map(patch)
            .collect()
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.output(arguments)?).trim().to_owned())
    }

    fn output(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let mut git = git_command();
        git.arg("--git-dir").arg(self.0.as_ref()?);
        git.args(IDENTITY);
        let output = git.args(arguments).output().expect("git is installed");
        output.status.success().then_some(output.stdout)
    }
}
