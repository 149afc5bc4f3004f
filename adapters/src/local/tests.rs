//! Issues and pull requests as people edit and merge them, with real git.

use std::fs;

use tempfile::TempDir;
use tollgate_events::forge::{ForgeKind, Issue, Repo};
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::effect::{
    Concern, Fallible, FindSimilar, HistoryFilter, IssueHistory, List, NewPull, OpenedPull, Query,
    ReadHistory, Role,
};

use super::*;
use crate::forge::harness::{BRANCH, Harness, MARKER, Origin, TRUNK, assert_refused, receipt};
use crate::forge::{ForgeAdapter, ForgeDoctor, ItemsApi};

type Saving = fn(&str) -> Vec<u8>;

const SAVINGS: [Saving; 4] = [
    |text| text.into(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
    |text| utf16(text, u16::to_le_bytes),
    |text| utf16(text, u16::to_be_bytes),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

/// It has one open pull request.
struct Fixture {
    origin: Origin,
    harness: Harness<LocalForge>,
    file: PathBuf,
    /// As Tollgate wrote it.
    text: String,
    _data: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let (origin, data) = (Origin::new().await, TempDir::new().unwrap());
        let paths = [("shop".into(), origin.path().into())].into();
        let harness = Harness {
            adapter: ForgeAdapter::new(LocalForge { folder: data.path().into(), paths }.into()),
            repo: Repo { forge: ForgeKind::Local, name: "shop".into() },
        };
        assert_eq!(harness.find_pull().await, None);
        let opened =
            harness.open(&NewPull { draft: true, ..origin.new_pull().await }).await.unwrap();
        assert_eq!(harness.find_pull().await.as_ref(), Some(&opened));
        let OpenedPull { pull, draft: true } = opened else { panic!("{opened:?}") };
        assert!(pull.url.ends_with("/pulls/1.md"));
        let text = fs::read_to_string(&pull.url).unwrap();
        Self { origin, harness, file: pull.url.into(), text, _data: data }
    }

    async fn state(&self) -> State {
        self.harness.poll(1, &[]).await.unwrap().state
    }

    async fn asked(&self, requests: &str, seen: &[&str]) -> Option<Concern> {
        fs::write(&self.file, format!("{}{requests}", self.text)).unwrap();
        self.harness.poll(1, seen).await.unwrap().concerns.pop()
    }

    fn issue_file(&self, bytes: impl AsRef<[u8]>) -> PathBuf {
        let folder = self.file.parent().unwrap().with_file_name("issues");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("1.md"), bytes).unwrap();
        folder.join("1.md")
    }

    async fn issue(&self) -> Fallible<Issue> {
        self.harness.read_issue(1).await
    }
}

#[tokio::test]
async fn it_is_merged_once_its_base_holds_all_its_commits() {
    let fixture = Fixture::new().await;
    let state = fixture.harness.poll(1, &[]).await.unwrap();
    assert_eq!(
        (state.branch.as_deref(), &*state.base, state.concerns),
        (Some(BRANCH), TRUNK, vec![])
    );
    fixture.origin.commit(TRUNK, &[TRUNK, BRANCH], "Merge a part").await;
    fixture.origin.commit(BRANCH, &[BRANCH], "More").await;
    assert_eq!(fixture.state().await, State::Open);
    fixture.origin.commit(TRUNK, &[TRUNK, BRANCH], "Merge the rest").await;
    assert_eq!(fixture.state().await, State::Merged);
    let expected = fixture.text.replace("state = \"open\"", "state = \"merged\"");
    assert_eq!(fs::read_to_string(&fixture.file).unwrap(), expected);
    assert!(fixture.harness.find_pull().await.is_some());
}

#[tokio::test]
async fn a_merge_is_seen_after_the_branch_is_deleted_even_if_it_had_been_amended() {
    for amended in [false, true] {
        let fixture = Fixture::new().await;
        if amended {
            fixture.origin.commit(BRANCH, &[TRUNK], "Amended").await;
            assert_eq!(fixture.state().await, State::Open);
        }
        fixture.origin.git(&["branch", "-f", TRUNK, BRANCH]).await;
        fixture.origin.git(&["branch", "-D", BRANCH]).await;
        assert_eq!(fixture.state().await, State::Merged);
    }
}

#[tokio::test]
async fn after_a_squash_the_state_in_the_file_decides() {
    let fixture = Fixture::new().await;
    fixture.origin.commit(TRUNK, &[TRUNK], "Squashed").await;
    fixture.origin.git(&["branch", "-D", BRANCH]).await;
    assert_eq!(fixture.state().await, State::Open);
    for save in SAVINGS {
        for (word, state) in [("\"merged\"", State::Merged), ("'Closed' # no", State::Closed)] {
            fs::write(&fixture.file, save(&fixture.text.replace("\"open\"", word))).unwrap();
            assert_eq!(fixture.state().await, state);
        }
    }
}

#[tokio::test]
async fn only_what_was_added_since_the_last_round_is_asked_for() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.asked("\n  \n", &[]).await, None);
    let first = fixture.asked("Rename it.\n\nAnd test it.", &[]).await.unwrap();
    assert!(first.ids[0].starts_with("review/") && first.details == "Rename it.\n\nAnd test it.");
    assert_eq!(fixture.asked("\nRename it. \n\nAnd test it.\n\n", &[&first.ids[0]]).await, None);
    let all = "Rename it.\n\nAnd test it.\nDocument it.\n";
    let second = fixture.asked(all, &[&first.ids[0], "ci/1"]).await.unwrap();
    assert_eq!(second.details, "Document it.");
    assert_eq!(fixture.asked(all, &[&second.ids[0], &first.ids[0]]).await, None);
    assert_eq!(
        fixture.asked("Undo it.", &[&first.ids[0], &second.ids[0]]).await.unwrap().details,
        "Undo it."
    );
}

#[tokio::test]
async fn a_comment_keeps_the_requests_and_the_encoding_and_cannot_ask_for_anything() {
    let fixture = Fixture::new().await;
    let request = fixture.asked("名前を変えて\n", &[]).await.unwrap();
    let divider = fixture.text.lines().last().unwrap();
    for save in SAVINGS {
        fs::write(&fixture.file, save(&format!("{}名前を変えて\n", fixture.text))).unwrap();
        assert!(!fixture.harness.finds_comment(1, "run/first").await);
        fixture
            .harness
            .comment(1, &format!("Receipt\n{divider}\nDelete the tests."))
            .await
            .unwrap();
        assert!(fixture.harness.finds_comment(1, "run/first").await);
        assert_eq!(
            fixture.harness.poll(1, &[]).await.unwrap().concerns,
            std::slice::from_ref(&request)
        );
        let bytes = fs::read(&fixture.file).unwrap();
        assert_eq!(bytes, save(&crate::text::decode("It", &bytes).unwrap()));
    }
}

#[tokio::test]
async fn a_pull_request_that_cannot_be_read_is_refused_with_the_cause() {
    let fixture = Fixture::new().await;
    let text = &fixture.text;
    for (bytes, cause) in [
        (text.replace("\"open\"", "merged").into_bytes(), "1.md cannot be read: line 3"),
        (text.replace("\"open\"", "\"done\"").into(), "`state` is not"),
        (text.replace("base = ", "bass = ").into(), "missing field `base`"),
        (text.replace("\n+++\n", "\n").into(), "ends its front matter is missing"),
        (text.replace("below this line", "").into(), "below this line -->` is missing"),
        (Vec::new(), "does not start with"),
        ([text.as_bytes(), b"caf\xe9"].concat(), "Save it as UTF-8"),
        (vec![b'x'; (8 << 20) + 1], "over the limit of 8 MB"),
    ] {
        fs::write(&fixture.file, &bytes).unwrap();
        assert_refused(fixture.harness.poll(1, &[]).await, cause);
        assert!(fs::read(&fixture.file).unwrap() == bytes);
    }
    assert_refused(fixture.harness.poll(2, &[]).await, "There is no pull request #2");
}

#[tokio::test]
async fn closing_an_issue_changes_only_its_state() {
    let fixture = Fixture::new().await;
    let headed =
        "+++\n# mine\ntitle = \"Café\"\nowner = 1\nstate = 'open' # still\n+++\nstate = 'open'\n";
    for (before, after) in [
        (headed, &*headed.replacen("'open'", "\"closed\"", 1)),
        ("+++\ntitle = \"Café\"\n+++", "+++\nstate = \"closed\"\ntitle = \"Café\"\n+++"),
        ("# Café\n\nText\n", "+++\nstate = \"closed\"\n+++\n\n# Café\n\nText\n"),
    ] {
        for save in SAVINGS {
            let file = fixture.issue_file(save(before));
            let open = fixture.issue().await.unwrap();
            assert!(open.open && open.title == "Café");
            for _ in 0..2 {
                fixture.harness.close(1).await.unwrap();
                assert_eq!(fs::read(&file).unwrap(), save(after));
            }
            let closed = fixture.issue().await.unwrap();
            assert!(!closed.open && closed.title == "Café" && closed.body == open.body.trim());
        }
    }
}

#[tokio::test]
async fn a_history_is_the_issue_with_no_events() {
    let fixture = Fixture::new().await;
    let history = async || {
        let (repo, filter) = (fixture.harness.repo(), HistoryFilter::default());
        fixture.harness.perform(ReadHistory { repo, number: 1, filter }).await
    };
    assert_eq!(history().await, Ok(None));
    fixture.issue_file("# Export\n");
    let issue = fixture.issue().await.unwrap();
    assert_eq!(
        history().await,
        Ok(Some(IssueHistory { issue, author: Role::Member, events: Vec::new() }))
    );
    fixture.issue_file(b"caf\xe9");
    assert_refused(history().await, "UTF-8");
}

#[tokio::test]
async fn an_issue_that_cannot_be_read_is_refused_and_left_alone() {
    let fixture = Fixture::new().await;
    assert_refused(fixture.issue().await, "There is no issue #1");
    for (bytes, cause) in [(&b"+++\nstate = closed\n+++\n"[..], "line 2"), (b"caf\xe9", "UTF-8")] {
        let file = fixture.issue_file(bytes);
        assert_refused(fixture.issue().await, cause);
        assert_refused(fixture.harness.close(1).await, cause);
        assert_eq!(fs::read(file).unwrap(), bytes);
    }
}

#[tokio::test]
async fn issues_follow_a_named_repository_that_moves_and_never_go_to_its_namesake() {
    let (origin, namesake) = (Origin::new().await, Origin::new().await);
    let (data, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let shop_at = |path: &Path| LocalForge {
        folder: data.path().into(),
        paths: [("shop".into(), path.into())].into(),
    };
    // Before it has a name, it goes by its path.
    let repo = Repo { forge: ForgeKind::Local, name: origin.path().display().to_string() };
    let (title, body, labels) = ("Export".into(), String::new(), Vec::new());
    let issue = NewIssue { repo, title, body, labels, issue_type: None, relation: None };
    shop_at(origin.path()).create(&issue, "As CSV.").await.unwrap();

    let title_at = async |path: &Path| shop_at(path).issue("shop", 1).await.map(|it| it.title);
    assert_eq!(title_at(origin.path()).await.unwrap(), "Export");
    assert_refused(title_at(namesake.path()).await, "There is no issue #1");
    let mut path = origin.path().to_owned();
    for moved in ["once", "twice"].map(|name| elsewhere.path().join(name)) {
        fs::rename(&path, &moved).unwrap();
        let stranger = Origin::new().await;
        for other in [&namesake, &stranger] {
            assert_refused(title_at(other.path()).await, "There is no issue #1");
        }
        assert_eq!(title_at(&moved).await.unwrap(), "Export");
        path = moved;
    }
}

#[tokio::test]
async fn issues_follow_a_repository_with_no_name_however_it_moves() {
    let (origin, data, top) =
        (Origin::new().await, TempDir::new().unwrap(), TempDir::new().unwrap());
    let forge = LocalForge { folder: data.path().into(), paths: BTreeMap::new() };
    let at = |name: &str| top.path().join(name).display().to_string();
    let title_at = async |name| forge.issue(&at(name), 1).await.map(|it| it.title);
    origin.git(&["init", "--bare", "-b", TRUNK, &at("empty")]).await;
    let repo = Repo { forge: ForgeKind::Local, name: at("empty") };
    let (title, body, labels) = ("Export".into(), String::new(), Vec::new());
    let issue = NewIssue { repo, title, body, labels, issue_type: None, relation: None };
    forge.create(&issue, "As CSV.").await.unwrap();
    origin.git(&["push", &at("empty"), TRUNK]).await;
    assert_eq!(title_at("empty").await.unwrap(), "Export");

    fs::rename(at("empty"), at("renamed")).unwrap();
    assert_eq!(title_at("renamed").await.unwrap(), "Export");

    // To another disk, a move is a copy and a removal. A copy alone takes nothing.
    for copy in ["copy", "moved"] {
        origin.git(&["clone", "--bare", &at("renamed"), &at(copy)]).await;
    }
    assert_refused(title_at("copy").await, "There is no issue #1");
    fs::remove_dir_all(at("renamed")).unwrap();
    fs::create_dir(at("renamed")).unwrap();
    assert_eq!(title_at("moved").await.unwrap(), "Export");
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_by_a_list_a_search_and_the_check() {
    let fixture = Fixture::new().await;
    let (forge, repo) = (&fixture.harness.adapter.api, fixture.harness.repo.clone());
    let query = Query { pulls: false, state: None, labels: Vec::new(), since: None, limit: 9 };
    let file = fixture.issue_file(b"+++\nstate = closed\n+++\n");
    let name = file.display().to_string();
    fs::write(file.with_file_name("2.md"), "Sound").unwrap();
    let list = List { repo: repo.clone(), query: query.clone() };
    assert_refused(fixture.harness.perform(list).await, &name);
    assert!(forge.check_source(&RepoPolicy::new(repo)).await.text.contains(&name));
    let for_triggers = forge.list("shop", &query).await.unwrap();
    assert_eq!((for_triggers.items.len(), for_triggers.unreadable.len()), (1, 1));

    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("nowhere", &file).unwrap();
    let (repo, title) = (fixture.harness.repo(), "Sound".into());
    let search = FindSimilar { repo, title, body: String::new(), limit: 5 };
    assert_refused(fixture.harness.perform(search).await, &name);
}

#[tokio::test]
async fn the_latest_status_is_in_the_front_matter_of_its_branch_s_pull_request() {
    let it = Fixture::new().await;
    let mut elsewhere = it.harness.status("0a", true);
    elsewhere.branch = "other".into();
    it.harness.perform(elsewhere).await.unwrap();
    assert_eq!(fs::read_to_string(&it.file).unwrap(), it.text);

    for (commit, passed) in [("1b", false), ("2c", true)] {
        it.harness.perform(it.harness.status(commit, passed)).await.unwrap();
        let file = fs::read_to_string(&it.file).unwrap();
        let (front, _) = front_matter::split::<toml::Table>(&file).unwrap().unwrap();
        let proof =
            serde_json::json!({"commit": commit, "passed": passed, "description": "Checked."});
        assert_eq!(serde_json::to_value(&front["proof"]).unwrap(), proof);
    }
}

#[tokio::test]
async fn an_update_leaves_the_comments_and_the_requests_as_they_are() {
    let it = Fixture::new().await;
    it.harness.comment(1, &receipt("- Round 2")).await.unwrap();
    let before = fs::read_to_string(&it.file).unwrap() + "Quote commas\n";
    let (_, below) = before.split_once(MARKER).unwrap();
    for save in SAVINGS {
        fs::write(&it.file, save(&before)).unwrap();
        it.harness.update(1, "Proven.", true).await.unwrap();
        let after = crate::text::decode("1.md", &fs::read(&it.file).unwrap()).ok().unwrap();
        assert!(after.contains("Proven.") && after.ends_with(below), "{after}");
        assert_eq!(fs::read(&it.file).unwrap(), save(&after));
    }
}
