//! A node, and a connection to it that costs as little as pgbench's do, since both share the cores with it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};

use crate::stage::{Stage, output};

pub struct Node {
    child: Child,
    pub address: String,
    pub token: String,
}

impl Node {
    pub fn start(stage: &Stage, database: &str) -> Result<Self> {
        let issued = stage.json(&format!("hub token create --user bench --admin --database {database}"))?;
        let token = issued["token"].as_str().context("no token")?;
        let serve =
            format!("hub serve --listen 127.0.0.1:0 --rate 1000000 --streams 2000 --database {database}");
        let log = tempfile::tempfile_in(&stage.home)?;
        let mut child = stage.leftoff(&serve).stdout(Stdio::piped()).stderr(log).spawn()?;
        let url =
            BufReader::new(child.stdout.as_mut().context("no pipe")?).lines().next().context("no URL")??;
        Ok(Self { child, address: url.replace("http://", ""), token: token.to_owned() })
    }

    pub fn connect(&self) -> Result<Connection> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        let headers = format!("host: {}\r\nauthorization: Bearer {}\r\n", self.address, self.token);
        Ok(Connection { stream: BufReader::new(stream), headers })
    }

    pub fn megabytes(&self) -> Result<f64> {
        let resident = output(std::process::Command::new("ps").args([
            "-o",
            "rss=",
            "-p",
            &self.child.id().to_string(),
        ]))?;
        Ok(resident.trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    headers: String,
}

impl Connection {
    /// With no body it is a GET.
    pub fn send(&mut self, path: &str, body: &str) -> Result<()> {
        let (method, headers, length) =
            (if body.is_empty() { "GET" } else { "POST" }, &self.headers, body.len());
        let request =
            format!("{method} /api/v1/{path} HTTP/1.1\r\n{headers}content-length: {length}\r\n\r\n{body}");
        Ok(self.stream.get_mut().write_all(request.as_bytes())?)
    }

    /// Reads up to a line that starts so, and returns the rest of it.
    pub fn skip_to(&mut self, start: &str) -> Result<String> {
        let mut line = String::new();
        while !line.starts_with(start) {
            line.clear();
            ensure!(self.stream.read_line(&mut line)? > 0, "the hub closed the connection");
        }
        Ok(line.split_off(start.len()))
    }

    pub fn ask(&mut self, path: &str, body: &str) -> Result<String> {
        self.send(path, body)?;
        let (status, length) =
            (self.skip_to("HTTP/1.1 ")?, self.skip_to("content-length: ")?.trim().parse()?);
        self.skip_to("\r\n")?;
        let mut answer = String::with_capacity(length);
        self.stream.by_ref().take(length as u64).read_to_string(&mut answer)?;
        ensure!(status.starts_with("200"), "{path} was refused: {answer}");
        Ok(answer)
    }
}
