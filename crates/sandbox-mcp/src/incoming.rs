//! Reading the client's messages, and saying what is wrong with a bad one.

use std::io::{self, BufRead, Read};

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, InitializeRequestParams, PaginatedRequestParams,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::request_id::{IdFinder, is_id};

const LARGEST_MESSAGE: usize = 16 << 20;
/// Each request of a batch gets an error of its own, up to this many.
const MOST_OF_BATCH: usize = 1000;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// What a line turned out to be.
pub(crate) enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    /// Nothing for the server. These are the replies, if any is due.
    Refused(Vec<Value>),
}

impl Incoming {
    fn error(ids: impl IntoIterator<Item = Value>, error: ErrorData) -> Self {
        let reply = |id| json!({"jsonrpc": "2.0", "id": id, "error": error});
        Self::Refused(ids.into_iter().map(reply).collect())
    }

    fn ignored() -> Self {
        Self::Refused(Vec::new())
    }
}

/// The next line, or `None` at the end of the input.
pub(crate) fn next(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut line = Vec::new();
    read_part(input, &mut line)?;
    if line.is_empty() {
        return Ok(None);
    }
    if line.len() <= LARGEST_MESSAGE || line.ends_with(b"\n") {
        return Ok(Some(parse(&line)));
    }

    // Some clients write the id last.
    let mut finder = IdFinder::default();
    finder.feed(&line);
    while !line.is_empty() && !line.ends_with(b"\n") {
        read_part(input, &mut line)?;
        finder.feed(&line);
    }
    let cause = format!(
        "the request is too large: the limit is {LARGEST_MESSAGE} bytes; write a large file in parts"
    );
    let error = ErrorData::invalid_request(cause, None);
    Ok(Some(Incoming::error(finder.reply_to(), error)))
}

/// Reads up to the end of a line, or until it is known to be too long.
fn read_part(input: &mut impl BufRead, part: &mut Vec<u8>) -> io::Result<()> {
    part.clear();
    let mut limited = input.take(LARGEST_MESSAGE as u64 + 1);
    limited.read_until(b'\n', part)?;
    Ok(())
}

fn parse(line: &[u8]) -> Incoming {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let line = line.trim_ascii_end();
    if line.is_empty() {
        return Incoming::ignored();
    }
    match parse_json(line) {
        Ok(Value::Object(message)) => check(message),
        Ok(Value::Array(batch)) => refuse_batch(&batch),
        Ok(_) => {
            let error = ErrorData::invalid_request("a request must be a JSON object", None);
            Incoming::error([Value::Null], error)
        }
        Err(cause) => {
            let mut finder = IdFinder::default();
            finder.feed(line);
            Incoming::error(finder.reply_to(), ErrorData::parse_error(cause, None))
        }
    }
}

fn parse_json(line: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(line).map_err(|error| {
        let position = error.valid_up_to();
        format!("the request is not valid UTF-8, at byte {position}")
    })?;
    serde_json::from_str(text).map_err(|error| {
        // The parser has no code for this, and words it in two ways.
        let words = error.to_string();
        if words.contains("surrogate") || words.contains("end of hex escape") {
            let position = error.column();
            return format!(
                "the request has a lone surrogate, which is half of a Unicode character, near byte {position}"
            );
        }
        format!("the request is not valid JSON: {words}")
    })
}

fn refuse_batch(batch: &[Value]) -> Incoming {
    let ids = batch.iter().map(|request| &request["id"]);
    let ids = ids.filter(|id| is_id(id)).take(MOST_OF_BATCH);
    let mut ids: Vec<Value> = ids.cloned().collect();
    if ids.is_empty() {
        ids.push(Value::Null);
    }
    let cause = "a batch is not supported; send each request on a line of its own";
    Incoming::error(ids, ErrorData::invalid_request(cause, None))
}

fn check(mut message: Map<String, Value>) -> Incoming {
    // The server asks nothing, and two peers that answered errors with errors would never stop.
    let has_outcome = message.contains_key("result") || message.contains_key("error");
    if has_outcome && !message.contains_key("method") {
        return Incoming::ignored();
    }
    let id = message.get("id").cloned();
    if let Some(cause) = fault_of_envelope(&message) {
        let id = id.filter(is_id).unwrap_or_default();
        return Incoming::error([id], ErrorData::invalid_request(cause, None));
    }

    // Clients write null for what they leave out.
    message.retain(|_, value| !value.is_null());
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    let parsed = check_params(&message)
        .and_then(|()| serde_json::from_value(message.into()).map_err(|error| error.to_string()));
    match parsed {
        Ok(message) => Incoming::Message(message),
        // A notification has no id, and gets no reply.
        Err(cause) => {
            let error = ErrorData::invalid_params(format!("invalid params: {cause}"), None);
            Incoming::error(id, error)
        }
    }
}

fn fault_of_envelope(message: &Map<String, Value>) -> Option<&'static str> {
    if message.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
        return Some(r#"a request must have "jsonrpc": "2.0""#);
    }
    if !message.get("method").is_some_and(Value::is_string) {
        return Some("a request must have a method, as a string");
    }
    if message.get("id").is_some_and(|id| !is_id(id)) {
        return Some("a request's id must be a string or an integer");
    }
    None
}

/// The protocol's own types take a request with bad parameters for one of an unknown method.
fn check_params(message: &Map<String, Value>) -> Result<(), String> {
    let none = json!({});
    let params = message.get("params").unwrap_or(&none);
    if !params.is_object() {
        return Err("they must be an object".into());
    }
    match message["method"].as_str() {
        Some("initialize") => fits::<InitializeRequestParams>(params),
        Some("tools/list") => fits::<PaginatedRequestParams>(params),
        Some("tools/call") => fits::<CallToolRequestParams>(params),
        _ => Ok(()),
    }
}

fn fits<'a, T: Deserialize<'a>>(params: &'a Value) -> Result<(), String> {
    match serde_path_to_error::deserialize::<_, T>(params) {
        Ok(_) => Ok(()),
        // The message quotes the value, which may be huge.
        Err(error) => Err(format!("{:.300}", error.to_string())),
    }
}
