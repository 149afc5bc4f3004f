use std::collections::BTreeSet;
use std::sync::Mutex;

use tollgate_fakes::{Answer, GitHub, github};
use tollgate_workflows::effect::Source;

use super::*;

/// Records a submodule in the person's clone, for their next commit.
fn add(world: &World, path: &str, url: &str, commit: &str) {
    fs::create_dir_all(world.person.join(path)).unwrap();
    git(
        &world.person,
        &["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")],
    );
    for (key, value) in [("path", path), ("url", url)] {
        git(
            &world.person,
            &["config", "-f", ".gitmodules", &format!("submodule.{path}.{key}"), value],
        );
    }
}

/// A forge with `acme/shop`, which has `acme/lib` at `vendor/lib`, which has `acme/core` at `core`.
struct Family {
    shop: World,
    lib: World,
    core: World,
    forge: GitHub,
    workspaces: Workspaces,
    asked_for: Arc<AskedFor>,
}

#[derive(Default)]
struct AskedFor(Mutex<BTreeSet<String>>);

#[async_trait]
impl GitCredential for AskedFor {
    async fn password(&self, repo: &str) -> Result<SecretString, Failure> {
        self.0.lock().unwrap().insert(repo.into());
        Ok(github::TOKEN.into())
    }

    async fn author(&self) -> Result<Author, Failure> {
        Ok(Author::default())
    }
}

impl Family {
    async fn new() -> Self {
        let (shop, lib, core, forge) =
            (World::new(), World::new(), World::new(), GitHub::start().await);
        let address = forge.repo(REPO).attach(&shop.remote).clone_url();
        forge.repo("acme/lib").attach(&lib.remote);
        forge.repo("acme/core").attach(&core.remote);
        lfs::publish(&core, "develop", &[("model.psd", "A model")]);
        let host = url::Url::parse(&address).unwrap().host_str().unwrap().to_owned();
        add(&lib, "core", &format!("git@{host}:acme/core.git"), &core.tip("develop"));
        let recorded = lib.publish("develop", &[("a.txt", "recorded")]);
        git(&lib.remote, &["tag", "v2", &recorded]);
        lib.publish("develop", &[("a.txt", "later")]);
        add(&shop, "vendor/lib", "../lib.git", &recorded);
        shop.publish("develop", &[]);
        let asked_for = Arc::new(AskedFor::default());
        let workspaces = workspaces(shop.top.path(), &address, Some(asked_for.clone()));
        Self { shop, lib, core, forge, workspaces, asked_for }
    }

    async fn run(&self) -> TestRun<'_> {
        start(&self.workspaces, worktree(), &asked()).await.unwrap()
    }

    fn fetches(&self, repo: &str) -> usize {
        self.forge.git().calls().iter().filter(|call| call.path.contains(repo)).count()
    }
}

#[track_caller]
fn assert_complete(tree: &Path) {
    git(tree, &["submodule", "update", "--init", "--recursive"]);
    assert_eq!(read(tree, "vendor/lib/a.txt"), "recorded");
    assert_eq!(read(tree, "vendor/lib/core/model.psd"), "A model");
    assert_eq!(git(&tree.join("vendor/lib"), &["describe", "--tags"]), "v2");
    assert_eq!(status(tree), "");
}

#[tokio::test]
async fn trees_checkouts_and_workers_have_them_at_their_recorded_commits() {
    let family = Family::new().await;
    let run = family.run().await;
    assert_complete(&run.tree);
    assert_eq!(
        Vec::from_iter(family.asked_for.0.lock().unwrap().clone()),
        ["acme/core", "acme/lib", REPO]
    );
    let fetches = family.fetches("acme/lib") + family.fetches("acme/core");

    let change = run.deliver(&[("a.txt", "b"), ("vendor/lib/target/built", "Ignored there")]).await;
    assert_eq!((paths(&change), missing(&run).await), (vec!["a.txt"], String::new()));
    assert_complete(&run.tree);
    assert_complete(run.open().await.checkout(&change.commit).await.unwrap().path());
    on_a_worker(&run, assert_complete).await;
    assert_complete(&family.run().await.tree);
    assert_eq!(family.fetches("acme/lib") + family.fetches("acme/core"), fetches);
    assert_eq!(run.remove().await, None);
}

#[tokio::test]
async fn an_edit_inside_one_is_named_and_saved() {
    let family = Family::new().await;
    for edited in ["a.txt", "new.txt", "core/model.psd"] {
        let run = family.run().await;
        write(&run.tree.join("vendor/lib"), &[(edited, "Edited")]);
        assert_fails(
            run.try_commit().await,
            FailureKind::Permanent,
            &["\"vendor/lib\" is a submodule"],
        );
        assert_eq!(paths(&run.deliver(&[("a.txt", "b")]).await), ["a.txt"]);
        assert_eq!(run.open().await.left_out().unwrap(), ["vendor/lib"]);
        assert_eq!(
            read(&Path::new(&run.remove().await.unwrap()).join("vendor/lib"), edited),
            "Edited"
        );
    }
}

#[tokio::test]
async fn what_a_set_up_does_inside_one_is_no_edit() {
    let family = Family::new().await;
    let run = family.run().await;
    let (opened, made, changed) =
        (run.open().await, "vendor/lib/made", "vendor/lib/core/model.psd");
    opened.begin_setup().await.unwrap();
    write(&run.tree, &[(made, "Generated"), (changed, "Patched")]);
    opened.end_setup("agent", &[made.into()].into(), &[changed.into()].into()).await.unwrap();
    assert_complete(&run.tree);
    opened.discard_changes().await.unwrap();
    drop(opened);
    assert_eq!(
        (paths(&run.commit(&[]).await).len(), read(&run.tree, made)),
        (0, "Generated".into())
    );
}

#[tokio::test]
async fn a_sync_follows_a_person_who_moves_one_to_a_later_commit() {
    let family = Family::new().await;
    let run = family.run().await;
    run.deliver(&[("a.txt", "b")]).await;
    family.shop.switch_to(BRANCH);
    add(&family.shop, "vendor/lib", "../lib.git", &family.lib.tip("develop"));
    family.shop.publish(BRANCH, &[]);
    run.sync().await;
    assert_eq!(
        (read(&run.tree, "vendor/lib/a.txt"), status(&run.tree)),
        ("later".into(), String::new())
    );
}

#[tokio::test]
async fn only_the_base_chooses_the_urls_also_of_nested_ones() {
    let (family, private) = (Family::new().await, World::new());
    let Family { shop, lib, core, forge, workspaces, .. } = &family;
    forge.repo("acme/private").attach(&private.remote);
    let secret = private.publish("develop", &[("payroll", "Private")]);
    add(lib, "core", "../private.git", &secret);
    add(lib, "extra", "../private.git", &secret);
    add(shop, "vendor/lib", "../private.git", &lib.publish("proposal", &[]));
    add(shop, "loot", "../private.git", &secret);
    add(shop, "local", core.remote.to_str().unwrap(), &core.tip("develop"));
    git(&shop.remote, &["update-ref", "refs/pull/4/head", &shop.publish("proposal", &[])]);

    for source in [Source::Pull(4), Source::Branch(Some("proposal".into()))] {
        let worktree = worktree();
        workspaces.ensure_checkout(&worktree, &source, false).await.unwrap();
        let tree = workspaces.dirs(&worktree).tree;
        assert_eq!(read(&tree, "vendor/lib/a.txt"), "later");
        for folder in ["loot", "local", "vendor/lib/core", "vendor/lib/extra"] {
            assert!(contents(&tree.join(folder)).is_empty(), "{folder}");
        }
    }
    assert_eq!(family.fetches("acme/private"), 0);
}

#[tokio::test]
async fn another_host_gets_no_token_and_what_cannot_be_read_is_named_and_tried_again() {
    let (family, other) = (Family::new().await, GitHub::start().await);
    let (public, closed) = (World::new(), World::new());
    let url = other.repo("them/public").attach(&public.remote).allow_anonymous_fetch().clone_url();
    add(&family.shop, "public", &url, &public.tip("develop"));
    let closed_there = other.repo("them/closed");
    add(
        &family.shop,
        "closed",
        &closed_there.attach(&closed.remote).clone_url(),
        &closed.tip("develop"),
    );
    add(&family.shop, "local", closed.remote.to_str().unwrap(), &closed.tip("develop"));
    let commit = family.shop.publish("develop", &[]);

    let run = family.run().await;
    assert_complete(&run.tree);
    assert_eq!(read(&run.tree, "public/a.txt"), "a\n");
    let words = ["\"closed\"", "has to be public", "\"local\"", "is a local path"];
    tollgate_rig::assert_has(&missing(&run).await, &words);
    assert!(other.git().calls().iter().all(|call| call.header("authorization").is_none()));

    closed_there.allow_anonymous_fetch();
    family.workspaces.fetch_missing_contents(&run.worktree).await.unwrap();
    let checkout = run.open().await.checkout(&commit).await.unwrap();
    assert_eq!(read(checkout.path(), "closed/a.txt"), "a\n");
    drop(checkout);
    assert_eq!(paths(&run.commit(&[]).await), [""; 0]);
}

#[tokio::test]
async fn an_outage_of_the_forge_is_waited_out_and_a_damaged_cache_is_fetched_again() {
    let family = Family::new().await;
    family.forge.git().on("/lib.git/info/refs").answer(Answer::gateway_error(503));
    let failed = start(&family.workspaces, worktree(), &asked()).await;
    assert_fails(failed, FailureKind::Unknown, &["acme/lib"]);
    family.run().await;
    let cached = contents(&family.shop.top.path().join("work/clones")).into_keys();
    for path in cached.filter(|it| it.iter().any(|part| part == "submodules")) {
        if path.iter().any(|part| part == "objects") {
            fs::remove_file(&path).and_then(|()| fs::write(&path, "Damaged")).unwrap();
        }
    }
    assert_complete(&family.run().await.tree);
}

#[tokio::test]
async fn a_person_s_clone_lends_the_ones_that_it_has_checked_out() {
    let (shop, lib) = (World::new(), World::new());
    git(&shop.person, &["clone", lib.remote.to_str().unwrap(), "lib"]);
    git(&shop.person.join("lib"), &["commit", "--allow-empty", "-m", "Only here"]);
    let commit = git(&shop.person.join("lib"), &["rev-parse", "HEAD"]);
    add(&shop, "lib", "../nowhere.git", &commit);
    shop.publish("develop", &[]);
    let run = start(&shop.workspaces, local_worktree(&shop.person), &asked()).await.unwrap();
    assert_eq!(git(&run.tree.join("lib"), &["log", "-1", "--format=%s"]), "Only here");
}
