use std::collections::BTreeSet;

use tollgate_events::conversation::Release;
use tollgate_workflows::effect::{
    FindTag, ListFiles, ReadFile, Reading, ResolveRef, SearchCode, Workspace as _,
};

use super::*;
use crate::forge::harness::{assert_has, assert_refused, attempt};

impl World {
    async fn search(&self, pattern: &str, path: &str) -> Result<Reading, Failure> {
        let (pattern, path) = (pattern.into(), path.into());
        self.workspaces
            .search_code(&SearchCode { repos: vec![worktree().repo], pattern, path }, &attempt())
            .await
    }

    async fn list(&self, path: &str) -> Result<Reading, Failure> {
        self.workspaces
            .list_files(&ListFiles { repo: worktree().repo, path: path.into() }, &attempt())
            .await
    }

    async fn show(&self, path: &str, from: u64) -> Result<Reading, Failure> {
        self.workspaces
            .read_file(&ReadFile { repo: worktree().repo, path: path.into(), from }, &attempt())
            .await
    }
}

#[tokio::test]
async fn a_search_shows_lines_of_text_and_takes_its_words_as_data() {
    let world = World::new();
    let long = format!("needle {}", "x".repeat(100_000));
    let code = format!("one\n--Needle {SECRET}\n");
    let files =
        [("src/c.rs", &*code), ("app/[id]/d.js", &long), ("e.bin", "needle\0"), (".env", "needle")];
    let commit = world.publish("develop", &files);
    let found = world.search("nee+dle", "").await.unwrap();
    assert_has(
        &found.text,
        &["acme/shop:app/[id]/d.js:1: needle x", "acme/shop:src/c.rs:2: --Needle"],
    );
    assert!(found.text.len() < 400 && !found.text.contains(SECRET), "{}", found.text);
    let seen = Vec::from_iter(found.files.iter().map(|it| (&*it.path, it.lines, &it.commit)));
    assert_eq!(seen, [("app/[id]/d.js", 1, &commit), ("src/c.rs", 2, &commit)]);
    for (path, files) in [
        ("./src/", 1),
        ("*.rs", 1),
        ("src/**/*.rs", 1),
        ("app/[id]", 1),
        (":!src", 0),
        ("--all", 0),
    ] {
        assert_eq!(world.search("needle", path).await.unwrap().files.len(), files, "{path}");
    }
    assert_eq!(world.search("--needle", "").await.unwrap().files.len(), 1);
    assert_refused(world.search("(", "").await, "no POSIX extended regular expression");
    assert_refused(world.search("a\0", "").await, "no NUL");
    assert_refused(world.search("a", "../b").await, "without \"..\"");
}

#[tokio::test]
async fn many_matches_and_a_missing_repository_hide_no_other() {
    let (world, other) = (World::new(), World::new());
    let names = Vec::from_iter((0..450).map(|n| format!("gen/{}/{n}.txt", n % 2)));
    world.publish("develop", &Vec::from_iter(names.iter().map(|name| (&**name, "a\n"))));
    let gone = Repo { name: "acme/gone".into(), ..worktree().repo };
    let repos = vec![worktree().repo, gone, local_worktree(&other.person).repo];
    let search = SearchCode { repos, pattern: "^a$".into(), path: String::new() };
    let found = world.workspaces.search_code(&search, &attempt()).await.unwrap();
    assert_has(
        &found.text,
        &["more than these 99", "acme/gone was not searched", "person:a.txt:1: a"],
    );
    assert_has(&world.list("").await.unwrap().text, &["453 files", "gen/ (450 files)", "\na.txt"]);
    assert_has(&world.list("gen").await.unwrap().text, &["gen/1/ (225 files)"]);
    assert_eq!(world.list("b.*").await.unwrap().text, "src/b.txt\n");
    assert_refused(world.list("nowhere").await, "has no file at");
}

#[tokio::test]
async fn a_file_is_read_in_parts() {
    let world = World::new();
    let long = String::from_iter((1..=500).map(|n| format!("line {n}\n"))) + "last";
    symlink("a.txt", world.person.join("link")).unwrap();
    world.publish("develop", &[("long.txt", &long), ("e.bin", "\0"), ("id.pem", "k")]);
    let first = world.show("long.txt", 1).await.unwrap();
    assert_has(
        &first.text,
        &["1 to 400 of 501. For more, read from line 401", "\n400: line 400\n"],
    );
    assert_eq!((first.text.lines().count(), first.files[0].lines), (401, 501));
    assert!(world.show("long.txt", 401).await.unwrap().text.ends_with("\n501: last\n"));
    assert_refused(world.show("long.txt", u64::MAX).await, "has only 501 lines");
    for (path, why) in [
        ("e.bin", "binary"),
        ("src", "folder"),
        ("link", "link to a.txt"),
        ("id.pem", "secrets"),
        ("*", "no file"),
    ] {
        assert_refused(world.show(path, 1).await, why);
    }
}

#[tokio::test]
async fn a_fetch_lasts_a_minute() {
    let world = World::new();
    world.show("a.txt", 1).await.unwrap();
    world.publish("develop", &[("new.txt", "")]);
    assert_refused(world.show("new.txt", 1).await, "has no file");
    world.workspaces.0.fetch_cache.lock().await.get_mut(REPO).unwrap().at -= Duration::from_mins(1);
    assert_has(&world.show("new.txt", 1).await.unwrap().text, &["It is empty"]);
}

#[tokio::test]
async fn tags_and_refs_are_the_remotes_at_that_moment() {
    let world = World::new();
    let find_tag = FindTag { repo: worktree().repo };
    let release = async || world.workspaces.find_tag(&find_tag, &attempt()).await.unwrap();
    let resolve = async |name: Option<&str>| {
        let call = ResolveRef { repo: worktree().repo, git_ref: name.map(String::from) };
        world.workspaces.resolve_ref(&call, &attempt()).await
    };
    assert_eq!(release().await.tag, None);
    git(&world.remote, &["tag", "v1", "develop"]);
    let second = world.publish("develop", &[]);
    git(&world.remote, &["tag", "-a", "-m", "Two", "v2", "develop"]);
    let third = world.publish("develop", &[]);
    world.publish("side", &[]);
    git(&world.remote, &["tag", "v3", "side"]);
    let Release { branch, tag, commits } = release().await;
    assert_eq!((&*branch, &*tag.unwrap().0, commits), ("develop", "v2", vec![third.clone()]));

    assert_eq!(resolve(Some("v2")).await.unwrap().unwrap().commit, second);
    let default = resolve(None).await.unwrap().unwrap();
    assert_eq!((&*default.git_ref, &default.commit), ("develop", &third));
    git(&world.remote, &["tag", "side", "v1"]);
    assert_refused(resolve(Some("side")).await, "both a branch and a tag");
    git(&world.remote, &["tag", "-d", "v2"]);
    assert_eq!(resolve(Some("v2")).await, Ok(None));
    assert_eq!(BTreeSet::from_iter(release().await.commits), [second, third].into());
}
