//! `Installer`, with servers on the loopback. The CLI's tests have a whole installation.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use sandbox::python::{ARCHIVE, Installer, Progress};

use crate::assert_mentions;

/// Answers each request with `answer`, and gives its URL.
fn serve(answer: impl Fn(&mut TcpStream) -> std::io::Result<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/archive", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let request = BufReader::new(&client).lines().map_while(Result::ok);
            request.take_while(|line| !line.is_empty()).for_each(drop);
            // The client may have had enough.
            let _ = answer(&mut client);
        }
    });
    url
}

fn serve_text(text: String) -> String {
    serve(move |client| client.write_all(text.as_bytes()))
}

/// The error, and the last progress.
fn failure_of(url: &str) -> (String, Progress) {
    let folder = tempfile::tempdir().unwrap();
    let installer = Installer::new().archive_url(url).folder(folder.path());
    let mut last = None;
    let outcome = installer.install_with_progress(|progress| last = Some(progress));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    (outcome.unwrap_err().to_string(), last.unwrap())
}

#[test]
fn an_endless_download_stops_at_the_archives_length() {
    let endless = serve(|client| {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        loop {
            client.write_all(&[0; 4096])?;
        }
    });
    let (error, last) = failure_of(&endless);
    assert_mentions(error, "its SHA-256 is not");
    let (received, total) = (ARCHIVE.bytes, ARCHIVE.bytes);
    assert_eq!(last, Progress::Downloading { received, total });
}

#[test]
fn a_servers_failure_is_named() {
    let answer = |head: &str| serve_text(format!("HTTP/1.1 {head}\r\nContent-Length: 9\r\n\r\n"));
    let missing = answer("404 Not Found");
    assert_mentions(failure_of(&missing).0, "answered 404");
    let moved = answer(&format!("302 Found\r\nLocation: {missing}"));
    assert_mentions(failure_of(&moved).0, "answered 404");
    let circle = answer("302 Found\r\nLocation: /archive");
    assert_mentions(failure_of(&circle).0, "redirects too often");
    let cut_short = answer("200 OK");
    assert_mentions(failure_of(&cut_short).0, "cannot download");
}

#[test(needs = [PYTHON])]
fn a_good_runtime_is_left_alone() {
    let folder = super::runtime().folder().to_owned();
    let url = serve_text("HTTP/1.1 404 Not Found\r\n\r\n".into());
    let installer = Installer::new().archive_url(url).folder(&folder);
    let runtime = installer.install_with_progress(|step| panic!("{step:?}"));
    assert_eq!(runtime.unwrap().folder(), folder);
}
