//! Git LFS. The objects are in the bare repository's `lfs/objects`, and a host of its own serves them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Served;
use crate::locked::Locked;
use crate::wire::{Answer, Request, Server, Violations};

pub(super) const BATCH: &str = "info/lfs/objects/batch";
/// `git-lfs` asks here before each push.
pub(super) const LOCKS: &str = "info/lfs/locks/verify";
pub(super) const GITLAB_OBJECTS: &str = "gitlab-lfs/objects/";
const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const MAX_BATCH_OBJECTS: usize = 100;
const SIGNED_HEADER: &str = "x-amz-content-sha256";
const VERIFY_CREDENTIAL: &str = "RemoteAuth for-verify";

#[derive(Clone, Copy)]
pub(crate) enum Transfers {
    /// As on GitHub: straight to and from the storage host. An upload counts once it is verified.
    Direct,
    /// As on GitLab: by way of the forge, which redirects a download to the storage host.
    Proxied,
}

pub(super) struct Lfs {
    storage: Server,
    /// A signed address holds a position in this list.
    signed: Locked<Vec<Object>>,
}

#[derive(Clone)]
struct Object {
    bare: PathBuf,
    oid: String,
    size: u64,
}

impl Lfs {
    pub(super) async fn start(violations: Violations) -> Self {
        let signed = Locked::<Vec<Object>>::default();
        let known = signed.clone();
        let serve = move |request: &Request| {
            let position = request.param("signature").and_then(|it| it.parse::<usize>().ok());
            match position.and_then(|it| known.lock().get(it).cloned()) {
                Some(object) => object.serve_from_storage(request),
                None => malformed(403, "the address is not signed"),
            }
        };
        Self { storage: Server::start(axum::Router::new(), violations, serve).await, signed }
    }

    pub(super) fn serve(&self, served: &Served, endpoint: &str, request: &Request) -> Answer {
        if endpoint == LOCKS {
            return Answer::bytes(MEDIA_TYPE, json!({"ours": [], "theirs": []}).to_string().into());
        }
        let Some(rest) = endpoint.strip_prefix(GITLAB_OBJECTS) else {
            return self.batch(served, request);
        };
        let (oid, size) = rest.split_once('/').unwrap_or((rest, "0"));
        match (Object::new(&served.bare, oid, size.parse().ok()), &*request.method) {
            (Some(object), "GET") => Answer::text(302, "").header("location", self.sign(&object)),
            (Some(object), "PUT") => object.receive(request, &object.path()),
            _ => malformed(404, "no such call for an LFS object"),
        }
    }

    fn batch(&self, served: &Served, request: &Request) -> Answer {
        if let Some(refusal) = wrong_media_type(request) {
            return refusal;
        }
        let body = request.json_object().unwrap_or_default();
        let read = |it: &Value| Object::new(&served.bare, it["oid"].as_str()?, it["size"].as_u64());
        let objects: Option<Vec<_>> =
            body["objects"].as_array().and_then(|all| all.iter().map(read).collect());
        let (Some(objects), Some(operation @ ("download" | "upload"))) =
            (objects, body["operation"].as_str())
        else {
            return malformed(422, "a batch needs an operation and valid objects");
        };
        if objects.len() > MAX_BATCH_OBJECTS {
            return malformed(413, "a batch has over 100 objects");
        }
        let offer = |object: &Object| {
            let mut offer = json!({"oid": object.oid, "size": object.size});
            match (operation == "upload", object.path().exists()) {
                (true, true) => {}
                (false, false) => {
                    offer["error"] =
                        json!({"code": 404, "message": "Object does not exist on the server"})
                }
                (is_upload, _) => {
                    offer["actions"] = self.actions(served.transfers, object, is_upload, request)
                }
            }
            offer
        };
        let body = json!({"objects": Vec::from_iter(objects.iter().map(offer))});
        Answer::bytes(MEDIA_TYPE, body.to_string().into())
    }

    fn actions(
        &self,
        transfers: Transfers,
        object: &Object,
        is_upload: bool,
        batch: &Request,
    ) -> Value {
        let Object { oid, size, .. } = object;
        let repository = batch.path.trim_end_matches(BATCH);
        let on_forge = format!("{}{repository}{GITLAB_OBJECTS}{oid}", batch.origin);
        let authorization = batch.header("authorization");
        match (transfers, is_upload) {
            (Transfers::Direct, false) => {
                json!({"download": {"href": self.sign(object), "expires_in": 3600}})
            }
            (Transfers::Direct, true) => json!({
                "upload": {"href": self.sign(object), "header": {SIGNED_HEADER: oid}},
                "verify": {"href": self.sign(object), "header": {"Authorization": VERIFY_CREDENTIAL}},
            }),
            (Transfers::Proxied, false) => {
                json!({"download": {"href": on_forge, "header": {"Authorization": authorization}}})
            }
            (Transfers::Proxied, true) => json!({"upload": {
                "href": format!("{on_forge}/{size}"),
                "header": {
                    "Authorization": authorization,
                    "Content-Type": "application/octet-stream",
                    "Transfer-Encoding": "chunked",
                },
            }}),
        }
    }

    fn sign(&self, object: &Object) -> String {
        let mut signed = self.signed.lock();
        signed.push(object.clone());
        format!("{}/{}?signature={}", self.storage.origin(), object.oid, signed.len() - 1)
    }
}

impl Object {
    fn new(bare: &Path, oid: &str, size: Option<u64>) -> Option<Self> {
        hex::decode(oid).ok().filter(|bytes| bytes.len() == 32)?;
        Some(Self { bare: bare.into(), oid: oid.into(), size: size? })
    }

    fn path(&self) -> PathBuf {
        self.bare.join("lfs/objects").join(&self.oid[..2]).join(&self.oid[2..4]).join(&self.oid)
    }

    fn serve_from_storage(&self, request: &Request) -> Answer {
        let unverified = self.path().with_extension("unverified");
        match (&*request.method, request.header("authorization")) {
            ("GET", "") => match fs::read(self.path()) {
                Ok(content) => Answer::bytes("application/octet-stream", content),
                Err(_) => Answer::text(404, "NoSuchKey"),
            },
            ("PUT", "") if request.header(SIGNED_HEADER) != self.oid => {
                malformed(403, "a signed header is missing")
            }
            ("PUT", "") if request.header("content-length").is_empty() => {
                malformed(411, "an upload has no length")
            }
            ("PUT", "") => self.receive(request, &unverified),
            ("POST", VERIFY_CREDENTIAL) => wrong_media_type(request).unwrap_or_else(|| {
                let is_named =
                    request.json_object() == Some(json!({"oid": self.oid, "size": self.size}));
                match is_named && fs::rename(unverified, self.path()).is_ok() {
                    true => Answer::text(200, ""),
                    false => malformed(404, "what is to be verified was not uploaded"),
                }
            }),
            _ => malformed(400, "the storage host got another credential than the forge gave out"),
        }
    }

    fn receive(&self, request: &Request, path: &Path) -> Answer {
        let content = &request.body;
        if content.len() as u64 != self.size || hex::encode(Sha256::digest(content)) != self.oid {
            return malformed(400, "an upload has another size or SHA-256 than was announced");
        }
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(path, content)).expect("the folder is writable");
        Answer::text(200, "")
    }
}

fn wrong_media_type(request: &Request) -> Option<Answer> {
    let is_right =
        ["accept", "content-type"].iter().all(|it| request.header(it).starts_with(MEDIA_TYPE));
    (request.method != "POST" || !is_right)
        .then(|| malformed(406, "a call to Git LFS is no POST of its media type"))
}

fn malformed(status: u16, why: &str) -> Answer {
    Answer::json(status, json!({"message": why})).violation(why)
}
