use tollgate_workflows::effect::CommitLost;
use tollgate_workflows::english;

use super::*;

const TOLD: &str = "has a `filter` in .gitattributes";

#[tokio::test]
async fn a_filtered_path_is_named_once_and_then_left_as_the_remote_has_it() {
    let world = World::new();
    let attributes = "[attr]secret filter=sops\nvault/** filter=git-crypt\nvault/open -filter\n\
                      *.enc secret\n";
    let base = [
        (".gitattributes", attributes),
        ("src/.gitattributes", "*.key filter=crypt\n"),
        ("vault/old", "cipher"),
        ("vault/unused", "cipher"),
    ];
    world.publish("develop", &base);
    let run = world.run().await;
    // Neither removing the base's attributes nor adding some of its own gets a file through.
    for gone in [".gitattributes", "src/.gitattributes", "vault/unused"] {
        fs::remove_file(run.tree.join(gone)).unwrap();
    }
    let filtered = ["vault/old", "vault/새 file", "src/deep/a.key", "b.enc", "new/c.bin"];
    write(&run.tree, &filtered.map(|path| (path, "plain")));
    write(&run.tree, &[("new/.gitattributes", "*.bin filter=own\n"), ("vault/open", "x")]);

    assert_fails(
        run.try_commit().await,
        FailureKind::Permanent,
        &[&filtered[..], &[TOLD]].concat(),
    );
    let change = run.deliver(&[("d.key", "x")]).await;
    let removed = [".gitattributes", "src/.gitattributes", "vault/unused"];
    let mut expected = [&removed[..], &["d.key", "new/.gitattributes", "vault/open"]].concat();
    expected.sort_unstable();
    assert_eq!(paths(&change), expected);
    assert_eq!(git(&world.remote, &["show", &format!("{BRANCH}:vault/old")]), "cipher");

    // The branch has lost those lines by now, and the base has not.
    write(&run.tree, &[("vault/later", "plain")]);
    assert_fails(run.try_commit().await, FailureKind::Permanent, &["vault/later", TOLD]);
    assert_eq!(read(Path::new(&run.remove().await.unwrap()), "vault/old"), "plain");
}

#[tokio::test]
async fn a_filter_that_the_base_gets_after_the_commit_stops_the_push() {
    let world = World::new();
    let run = world.run().await;
    let change = run.commit(&[("a.txt", "b\n"), ("keys.yml", "plain")]).await;
    world.publish("develop", &[(".gitattributes", "keys.yml filter=transcrypt\n")]);

    let Ok(Err(CommitLost(why))) = run.push(&change).await else { panic!("it was pushed") };
    assert!(english(&why).contains("keys.yml"), "{why:?}");
    assert_eq!(world.branches(), ["develop"]);
    assert_fails(run.try_commit().await, FailureKind::Permanent, &["keys.yml", TOLD]);
    assert_eq!(paths(&run.deliver(&[]).await), ["a.txt"]);
}
