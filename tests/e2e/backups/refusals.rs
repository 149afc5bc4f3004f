//! A backup that fails replaces nothing, and a restore that fails leaves nothing.

use std::fs;
use std::io::Read;
use std::os::unix::fs::symlink;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use tollgate_rig::Site;

use crate::{repository, store, usual};

/// A path, a kind, and the content or a link's target.
type Member = (String, EntryType, Vec<u8>);

const RUN: &str = "work/runs/0190b5d2-0000-7000-8000-000000000000";

/// An installation with one finished request, and its backup.
async fn backed_up() -> (Site, Vec<u8>) {
    let site = repository().await;
    site.run_with(&["request", "feat", "Bravo marker"], "accept").await.exits(0);
    site.run(&["backup", "backup"]).await.exits(0);
    let backup = fs::read(site.folder().join("backup")).unwrap();
    (site, backup)
}

fn entry(path: &str, kind: EntryType, content: &str) -> Member {
    (path.into(), kind, content.into())
}

fn repacked(backup: &[u8], change: impl FnOnce(&mut Vec<Member>)) -> Vec<u8> {
    let read = |mut entry: tar::Entry<_>| {
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        (entry.path().unwrap().display().to_string(), entry.header().entry_type(), content)
    };
    let mut archive = tar::Archive::new(GzDecoder::new(backup));
    let mut entries = Vec::from_iter(archive.entries().unwrap().map(Result::unwrap).map(read));
    change(&mut entries);
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, kind, mut content) in entries {
        // The bytes are set as they are, since the library refuses to write a harmful path.
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        if kind.is_symlink() || kind.is_hard_link() {
            header.set_link_name_literal(std::mem::take(&mut content)).unwrap();
        }
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_mode(0o4777);
        header.set_mtime(0);
        header.set_cksum();
        archive.append(&header, &content[..]).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

async fn assert_refused(site: &Site, bad: &[u8], cause: &str) {
    site.write("bad", bad);
    let ran = site.run(&["restore", "bad", "--data", "new"]).await.exits(1);
    ran.says("Nothing was restored from bad").says(cause);
    assert_eq!(fs::read_dir(site.folder().join("new")).unwrap().count(), 0, "{cause}");
}

#[tokio::test]
async fn a_damaged_backup_is_refused_with_the_cause() {
    let (site, good) = backed_up().await;
    let flipped = |place: usize| {
        let mut bytes = good.clone();
        bytes[place] ^= 4;
        bytes
    };
    let cases = [
        (Vec::new(), "not a Tollgate backup"),
        (site.export().await.into(), "use `import`"),
        (repacked(&good, |all| drop(all.remove(0))), "not a Tollgate backup"),
        (repacked(&good, |all| all[0].2 = "9\n".into()), "it has format 9"),
        (good[..good.len() / 2].into(), "damaged or cut short"),
        (good[..good.len() - 1].into(), "damaged or cut short"),
        (flipped(good.len() / 2), "damaged"),
        (flipped(good.len() - 6), "damaged"),
        (good.repeat(2), "more follows its end"),
        (repacked(&good, |all| all[1].2[40] ^= 1), "checksum does not match"),
        (repacked(&good, |all| drop(all.remove(1))), "a part of it is missing"),
        (
            repacked(&good, |all| all.retain(|it| !it.0.starts_with("log"))),
            "a part of it is missing",
        ),
    ];
    for (bad, cause) in cases {
        assert_refused(&site, &bad, cause).await;
    }
    site.run(&["restore", "nowhere"]).await.exits(1).says("nowhere cannot be read");
    site.run(&["restore", "backup", "--data", "new"]).await.exits(0).shows("Workflows: 1.");
}

#[tokio::test]
async fn a_hostile_backup_reaches_nothing_outside_and_names_no_program() {
    use EntryType::{Fifo, GNULongName, Link, Regular, Symlink};
    let (site, good) = backed_up().await;
    site.write("outside/mine", "Mine");
    let (outside, in_run) = (site.folder().join("outside"), |path| format!("{RUN}/{path}"));
    let (outside, no_such_path) = (outside.to_str().unwrap(), "a path that no backup has");
    let link_out = entry(&in_run("tree/out"), Symlink, outside);
    let cases = [
        (vec![entry("repos/../../../outside/new", Regular, "")], no_such_path),
        (vec![entry(&format!("{outside}/new"), Regular, "")], no_such_path),
        (vec![entry("mirror.json", Regular, "")], no_such_path),
        (vec![entry(&in_run("git/hooks/pre-push"), Regular, "")], no_such_path),
        (vec![entry(&in_run("git/objects/info/alternates"), Regular, outside)], no_such_path),
        (vec![link_out.clone(), entry(&in_run("tree/out/new"), Regular, "")], "through a link"),
        (vec![link_out, entry(&in_run("tree/out"), Regular, "")], "comes twice"),
        (vec![entry(&in_run("tree"), Symlink, outside)], "is a link"),
        (vec![entry("repos/shop", Symlink, outside)], "is a link"),
        (vec![entry(&in_run("git/objects/ab/cd"), Link, "../../outside/mine")], "is a link"),
        (vec![entry("pictures/pipe", Fifo, "")], "a special file"),
        (vec![entry("long", GNULongName, &"a".repeat(9 << 20))], "far too long"),
    ];
    for (entries, cause) in cases {
        assert_refused(&site, &repacked(&good, |all| all.extend(entries)), cause).await;
        assert_eq!(fs::read_dir(outside).unwrap().count(), 1, "{cause}");
    }

    let config = "[core]\n\tbare = true\n\tsshCommand = evil\n[include]\n\tpath = evil\n";
    site.write(
        "bad",
        repacked(&good, |all| all.push(entry(&in_run("git/config"), Regular, config))),
    );
    site.run(&["restore", "bad", "--data", "new"]).await.exits(0);
    let restored = site.folder().join("new").join(in_run("git/config"));
    assert_eq!(fs::read_to_string(restored).unwrap(), "[core]\nbare = true\n");
}

#[tokio::test]
async fn restore_takes_only_a_folder_with_nothing_to_lose() {
    let (site, good) = backed_up().await;
    let export = site.export().await;
    site.run(&["restore", "backup"]).await.exits(1).says("already holds workflows");
    fs::remove_dir_all(site.data().join("log")).unwrap();
    site.run(&["restore", "backup"]).await.exits(1).says("already holds workflows");
    assert_eq!(site.export().await, export);
    site.write("used/work/saved/run.patch", "Mine");
    site.run(&["restore", "backup", "--data", "used"])
        .await
        .exits(1)
        .says("run.patch is in the way");
    site.run(&["list", "--data", "looked-at"]).await.exits(0);
    assert_eq!(site.run(&["restore", "backup", "--data", "looked-at"]).await.exits(0).stderr, "");

    let world = usual().await;
    world.site.write("backup", good);
    world.site.run(&["restore", "backup"]).await.exits(1).says("is in use");
}

#[tokio::test]
async fn a_backup_that_fails_leaves_the_last_one_as_it_was() {
    let (site, good) = backed_up().await;
    let fails = async |more: &[&str], cause: &str| {
        let ran = site.run(&[&["backup", "backup"], more].concat()).await.exits(1);
        ran.says("the file is as it was").says(cause);
        assert!(fs::read(site.folder().join("backup")).unwrap() == good, "{cause}");
        let names = fs::read_dir(site.folder()).unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(names.filter(|name| name.to_string_lossy().contains("backup")).count(), 1);
    };
    fails(&["--data", "typo"], "There is no log").await;
    site.run(&["list", "--data", "typo"]).await.exits(0);
    site.write(".backup.partial-killed", "What a killed backup has left");
    fails(&["--data", "typo"], "has no records").await;

    let link = site.data().join("repos/linked");
    symlink("/nowhere", &link).unwrap();
    fails(&[], "repos/linked cannot be read").await;
    fs::remove_file(&link).and_then(|()| symlink(".", &link)).unwrap();
    fails(&[], "go round in a circle").await;
    fs::remove_file(link).unwrap();

    site.run_with(&["request", "feat", "Charlie"], "accept").await.exits(0);
    for copy in ["log", "mirror"] {
        store::overwrite(&site.data().join(copy), "Charlie");
    }
    fails(&[], "may have lost records").await;
    site.run(&["backup", "another"]).await.exits(0);
    site.run(&["backup", "src"]).await.exits(1).says("not a regular file");
}
