use sha2::{Digest, Sha256};
use tollgate_fakes::{Answer, GitHub, GitLab, github, gitlab};

use super::*;

const ATTRIBUTES: (&str, &str) = (".gitattributes", "*.psd filter=lfs diff=lfs merge=lfs -text\n");
const BATCH: &str = "/objects/batch";

fn pointer(content: &str) -> String {
    let (oid, size) = (hex::encode(Sha256::digest(content)), content.len());
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n")
}

fn object(repository: &Path, content: &str) -> PathBuf {
    let oid = hex::encode(Sha256::digest(content));
    repository.join("lfs/objects").join(&oid[..2]).join(&oid[2..4]).join(&oid)
}

/// As a person with `git-lfs` would.
pub(super) fn publish(world: &World, branch: &str, files: &[(&str, &str)]) {
    for (path, content) in files {
        write(Path::new("/"), &[(object(&world.remote, content).to_str().unwrap(), content)]);
        write(&world.person, &[(path, &pointer(content))]);
    }
    world.publish(branch, &[ATTRIBUTES]);
}

fn with_logo() -> World {
    let world = World::new();
    publish(&world, "develop", &[("logo.psd", "A logo"), ("art/old.psd", "Old art")]);
    world
}

async fn on_github(world: &World) -> (GitHub, Workspaces) {
    let forge = GitHub::start().await;
    let address = forge.repo(REPO).attach(&world.remote).clone_url();
    (forge, workspaces(world.top.path(), &address, Some(Arc::new(Token(github::TOKEN)))))
}

async fn goes_both_ways(world: &World, workspaces: &Workspaces) {
    let run = start(workspaces, worktree(), &asked()).await.unwrap();
    assert_eq!((read(&run.tree, "logo.psd"), status(&run.tree)), ("A logo".into(), String::new()));
    assert_eq!(paths(&run.commit(&[]).await), [""; 0]);
    fs::rename(run.tree.join("art"), run.tree.join("archive")).unwrap();
    let change = run.deliver(&[("logo.psd", "B logo"), ("empty.psd", "")]).await;
    let moved = [("archive/old.psd", Some(0)), ("art/old.psd", Some(0))];
    assert_eq!(
        lines(&change),
        [&moved[..], &[("empty.psd", Some(0)), ("logo.psd", None)]].concat()
    );
    assert_eq!(
        git(&world.remote, &["show", &format!("{BRANCH}:logo.psd")]),
        pointer("B logo").trim_end()
    );
    assert_eq!(fs::read(object(&world.remote, "B logo")).unwrap(), b"B logo");

    let checkout = run.open().await.checkout(&change.commit).await.unwrap();
    write(checkout.path(), &[("logo.psd", "Scribbled")]);
    assert_eq!(status(checkout.path()), " M logo.psd");
    git(checkout.path(), &["restore", "."]);
    assert_eq!(
        (read(checkout.path(), "logo.psd"), status(checkout.path())),
        ("B logo".into(), String::new())
    );
}

#[tokio::test]
async fn content_goes_both_ways_with_a_local_remote() {
    let world = with_logo();
    goes_both_ways(&world, &world.workspaces).await;
}

#[tokio::test]
async fn content_goes_both_ways_with_github_and_is_downloaded_once() {
    let world = with_logo();
    let (forge, workspaces) = on_github(&world).await;
    goes_both_ways(&world, &workspaces).await;
    let later = start(&workspaces, worktree(), &asked()).await.unwrap();
    assert_eq!(read(&later.tree, "logo.psd"), "A logo");
    assert_eq!((forge.git().calls_to(BATCH).len(), forge.violations()), (2, Vec::new()));
}

#[tokio::test]
async fn content_goes_both_ways_with_gitlab_whose_storage_gets_no_token() {
    let (world, forge) = (with_logo(), GitLab::start_under("/code").await);
    let address = forge.repo(REPO).attach(&world.remote).clone_url();
    let token = Arc::new(Token(gitlab::TOKEN));
    goes_both_ways(&world, &workspaces(world.top.path(), &address, Some(token))).await;
    assert_eq!(forge.violations(), [""; 0]);
}

#[tokio::test]
async fn over_ssh_the_forge_names_its_server_and_a_credential() {
    let world = with_logo();
    let (forge, top) = (GitHub::start().await, world.top.path());
    let href = forge.repo(REPO).attach(&world.remote).clone_url() + "/info/lfs";
    let login =
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("x:{}", github::TOKEN));
    let access =
        serde_json::json!({"href": href, "header": {"Authorization": format!("Basic {login}")}});
    let remote = world.remote.display();
    let ssh = format!(
        "case \"$*\" in\n'git@forge.test git-lfs-authenticate acme/shop.git '*load) echo '{access}';;\n\
         *upload-pack*) exec git upload-pack {remote};;\n*receive-pack*) exec git receive-pack {remote};;\nesac"
    );
    write(top, &[("ssh", &ssh)]);
    let over_ssh = workspaces(top, "git@forge.test:acme/shop.git", None);
    let options = Arc::into_inner(over_ssh.0).unwrap().options;
    let command = format!("sh {}/ssh", top.display());
    goes_both_ways(
        &world,
        &Workspaces::with_variables(options, vec![("GIT_SSH_COMMAND", command.into())]),
    )
    .await;
}

#[tokio::test]
async fn nothing_is_pushed_until_the_upload_has_worked() {
    let world = with_logo();
    let (forge, workspaces) = on_github(&world).await;
    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    let names = Vec::from_iter((0..101).map(|number| format!("{number}.psd")));
    let change = run.commit(&Vec::from_iter(names.iter().map(|it| (&**it, &**it)))).await;
    forge
        .git()
        .on(BATCH)
        .skip(1)
        .answer(Answer::json(403, serde_json::json!({"message": "Over quota"})));
    assert_fails(run.push(&change).await, FailureKind::Permanent, &["Git LFS", "Over quota"]);
    assert_eq!(world.branches(), ["develop"]);
    assert_eq!(run.push(&change).await, pushed(BRANCH));
    assert!(names.iter().all(|content| object(&world.remote, content).exists()));
    assert_eq!(forge.violations(), [""; 0]);
}

#[tokio::test]
async fn content_that_is_missing_damaged_or_too_large_stays_a_pointer_and_is_named() {
    let world = with_logo();
    fs::write(object(&world.remote, "A logo"), "A fake").unwrap();
    fs::remove_file(object(&world.remote, "Old art")).unwrap();
    world.publish("develop", &[("huge.psd", &pointer("x").replace("size 1", "size 3000000000"))]);
    let (forge, workspaces) = on_github(&world).await;
    forge.git().on(BATCH).answer(Answer::gateway_error(503));
    assert_fails(
        start(&workspaces, worktree(), &asked()).await,
        FailureKind::Unknown,
        &["Git LFS"],
    );

    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    assert_eq!(
        (read(&run.tree, "logo.psd"), status(&run.tree)),
        (pointer("A logo"), String::new())
    );
    let words = ["old.psd", "does not exist", "huge.psd", "2 GB", "logo.psd", "SHA-256"];
    tollgate_rig::assert_has(&missing(&run).await, &words);
    assert_eq!(paths(&run.deliver(&[("a.txt", "b")]).await), ["a.txt"]);
}

#[tokio::test]
async fn the_server_that_an_lfsconfig_names_gets_nothing() {
    let (world, other) = (with_logo(), GitHub::start().await);
    let config = format!("[lfs]\nurl = {}/info/lfs\n", other.repo(REPO).clone_url());
    let (_forge, workspaces) = on_github(&world).await;
    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    run.deliver(&[(".lfsconfig", &config), ("new.psd", "New")]).await;
    assert!(object(&world.remote, "New").exists());

    world.publish("develop", &[(".lfsconfig", &config)]);
    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    write(&run.tree, &[("logo.psd", "B logo")]);
    assert_fails(run.try_commit().await, FailureKind::Permanent, &["logo.psd", ".lfsconfig"]);
    assert!(other.git().calls().is_empty());
}

#[tokio::test]
async fn a_secret_is_found_in_the_content() {
    let world = with_logo();
    let run = world.run().await;
    let content = format!("{}{SECRET}", "\0".repeat((1 << 20) - 5));
    assert_eq!(
        run.commit(&[("logo.psd", &content)]).await.secret.as_deref(),
        Some("SLACK_BOT_TOKEN")
    );
    assert_eq!(run.commit(&[("logo.psd", "Clean")]).await.secret, None);
}

#[tokio::test]
async fn a_worker_a_sync_and_saved_work_all_keep_the_content() {
    let world = with_logo();
    let run = world.run().await;
    run.deliver(&[("a.txt", "b")]).await;
    let work = |tree: &Path| write(tree, &[("new.psd", &(read(tree, "logo.psd") + ", copied"))]);
    assert_eq!(on_a_worker(&run, work).await, "");
    world.switch_to(BRANCH);
    publish(&world, BRANCH, &[("theirs.psd", "Theirs")]);
    run.sync().await;
    assert_eq!(
        [read(&run.tree, "new.psd"), read(&run.tree, "theirs.psd")],
        ["A logo, copied", "Theirs"]
    );

    let patch = PathBuf::from(run.remove().await.unwrap());
    let folder = patch.with_extension("lfs");
    assert!(fs::read_to_string(&patch).unwrap().contains(folder.to_str().unwrap()));
    assert_eq!(Vec::from_iter(contents(&folder).into_values()), [b"A logo, copied"]);
}
