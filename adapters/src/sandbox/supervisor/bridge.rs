//! Joins a port on the sandbox's own loopback to the proxy's socket, since few programs can use a
//! proxy that is not on TCP.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UnixStream};

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::sandbox) struct Bridge {
    pub(in crate::sandbox) port: u16,
    pub(in crate::sandbox) socket: PathBuf,
    /// The host and port that the proxy is asked for. With none, the port is the proxy itself.
    pub(in crate::sandbox) onward: Option<String>,
}

impl Bridge {
    pub(super) async fn open(self) -> io::Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await;
        let listener =
            listener.map_err(|error| io::Error::other(format!("port {}: {error}", self.port)))?;
        tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((inside, _)) => drop(tokio::spawn(self.clone().carry(inside))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                }
            }
        });
        Ok(())
    }

    async fn carry(self, mut inside: TcpStream) -> io::Result<()> {
        inside.set_nodelay(true)?;
        let mut proxy = BufReader::new(UnixStream::connect(&self.socket).await?);
        if let Some(onward) = &self.onward {
            proxy.write_all(format!("CONNECT {onward} HTTP/1.1\r\n\r\n").as_bytes()).await?;
            let mut head = String::new();
            while proxy.read_line(&mut head).await? > "\r\n".len() {}
            if !head.starts_with("HTTP/1.1 200") {
                return Ok(());
            }
        }
        copy_bidirectional(&mut inside, &mut proxy).await.map(drop)
    }
}
