//! Calling a function by its name.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, ResultExt, tick};
use vbash_toolkit::clock;

use super::traverse::integer;
use super::{Scope, assign, collections, compare, strings};
use crate::Text;
use crate::formats::{Format, decode};
use crate::yq::convert::{self, Encoding};
use crate::yq::node::{FLOAT, INT, Kind, NULL, Node, Nodes, TIMESTAMP, as_str, list};
use crate::yq::syntax::{Expression, Property, parse};
use crate::yq::yaml::implied_tag;

impl<'a> Scope<'a, '_> {
    pub(super) fn call(
        self,
        name: &str,
        arguments: &[Expression],
        input: &[Node<'a>],
    ) -> Result<Nodes<'a>> {
        let argument = arguments.first().unwrap_or(&Expression::Identity);
        let mut results = Nodes::new();
        match name {
            "select" => return self.select(argument, input),
            "env" | "strenv" => results.push(self.environment(name == "env", argument)?)?,
            "del" => {
                for &node in input {
                    let doomed = self.reading().eval(argument, &[node])?;
                    assign::delete(&doomed);
                    // A document has no collection to be taken out of.
                    if node.parent.get().is_some() || !doomed.contains(&node) {
                        results.push(node)?;
                    }
                }
            }
            "split_doc" => {
                for (index, &node) in input.iter().enumerate() {
                    let document = node.copy();
                    document.parent.set(None);
                    document.edit().origin.document = index;
                    results.push(document)?;
                }
            }
            _ => {
                for &node in input {
                    tick()?;
                    self.call_on(name, arguments, node, &mut results)?;
                }
            }
        }
        Ok(results)
    }

    fn call_on(
        self,
        name: &str,
        arguments: &[Expression],
        node: Node<'a>,
        results: &mut Nodes<'a>,
    ) -> Result<()> {
        let argument = arguments.first().unwrap_or(&Expression::Identity);
        let result = match name {
            "test" | "match" | "capture" => return self.search(name, arguments, node, results),
            "eval" => {
                let program = parse(as_str(&self.text_of(argument, node)?))?;
                return results.extend_from_slice(&self.eval(&program.expression, &[node])?);
            }
            "error" => return Err(Error::new(self.text_of(argument, node)?)),
            "with" | "explode" | "sort_keys" | "map_values" | "set_path" | "del_paths" => {
                self.change(name, arguments, node)?;
                Some(node)
            }
            "key" => node.name(),
            "root" => Some(node.root()),
            "parent" => {
                let levels = self.number_in(arguments, node)?.unwrap_or(1);
                let lineage = list(node.lineage());
                let index = if levels < 0 {
                    lineage.len() as i64 + levels
                } else {
                    levels
                };
                usize::try_from(index)
                    .ok()
                    .and_then(|index| lineage.get(index).copied())
            }
            "first" if arguments.is_empty() => {
                node.child(0).map(|child| child.key.get().unwrap_or(child))
            }
            "first" => self
                .select(argument, &list(node.children()))?
                .first()
                .copied(),
            "split" if node.is(NULL) => None,
            "split" => {
                strings::require_string(name, node)?;
                Some(strings::split(node, &self.text_of(argument, node)?))
            }
            "load" | "load_str" | "load_xml" => {
                Some(self.load(name, &self.text_of(argument, node)?)?)
            }
            "keys" | "has" | "map" | "filter" | "to_entries" | "from_entries" | "with_entries"
            | "array_to_map" | "sort" | "sort_by" | "pick" | "omit" | "min" | "max" | "reverse"
            | "flatten" | "unique" | "unique_by" | "group_by" | "any" | "all" | "any_c"
            | "all_c" => self.on_collection(name, argument, node.resolved())?,
            _ => Some(self.derive(name, arguments, node)?.standing_for(node)),
        };
        results.extend_from_slice(result.as_slice())
    }

    /// The functions that change a node, and give it back.
    fn change(self, name: &str, arguments: &[Expression], node: Node<'a>) -> Result<()> {
        let argument = &arguments[0];
        match name {
            "map_values" => {
                for &value in self.splat(node)?.iter() {
                    if let Some(&new) = self.eval(argument, &[value])?.first() {
                        assign::update(value, new, false);
                    }
                }
            }
            "set_path" => {
                let targets = self.writing().follow(node, self.first(argument, node)?)?;
                if let Some(value) = self.first(&arguments[1], node)? {
                    targets
                        .iter()
                        .for_each(|&target| assign::update(target, value, false));
                }
            }
            "del_paths" => {
                let mut doomed = Nodes::new();
                for path in self
                    .first(argument, node)?
                    .into_iter()
                    .flat_map(Node::children)
                {
                    doomed.extend_from_slice(&self.reading().follow(node, Some(path))?)?;
                }
                assign::delete(&doomed);
            }
            _ => {
                let scope = if name == "with" { self } else { self.reading() };
                for &target in scope.eval(argument, &[node])?.iter() {
                    match name {
                        "with" => drop(self.eval(&arguments[1], &[target])?),
                        "explode" => assign::explode(target, 0)?,
                        _ => collections::sort_keys(target)?,
                    }
                }
            }
        }
        Ok(())
    }

    fn follow(self, node: Node<'a>, path: Option<Node<'a>>) -> Result<Nodes<'a>> {
        let path = path.filter(|path| path.kind() == Kind::Sequence);
        let mut nodes = list([node]);
        for key in path
            .ok_or_else(|| Error::new("a path must be an array"))?
            .children()
        {
            for &node in std::mem::take(&mut nodes).iter() {
                self.look_up(node, key, false, &mut nodes)?;
            }
        }
        Ok(nodes)
    }

    fn number_in(self, arguments: &[Expression], node: Node<'a>) -> Result<Option<i64>> {
        let Some(argument) = arguments.first() else {
            return Ok(None);
        };
        let number = self.first(argument, node)?.and_then(integer);
        number
            .map(Some)
            .ok_or_else(|| Error::new("the argument must be a whole number"))
    }

    /// The functions that make one new node.
    fn derive(self, name: &str, arguments: &[Expression], node: Node<'a>) -> Result<Node<'a>> {
        let arena = self.arena;
        let argument = arguments.first().unwrap_or(&Expression::Identity);
        if let Some(property) = Property::named(name) {
            return Ok(arena.string(assign::property(node, property)));
        }
        let is_about_place =
            ["is_key", "path", "parents", "line", "column", "kind"].contains(&name);
        let node = if is_about_place {
            node
        } else {
            node.resolved()
        };
        let restyled = |text: Text| {
            let result = arena.scalar(as_str(&node.tag()), text);
            result.edit().style = node.get().style;
            result
        };
        Ok(match name {
            "length" if node.is_collection() => arena.count(node.len()),
            "length" if node.is(NULL) => arena.count(0),
            "length" => arena.count(node.text().len()),
            "not" => arena.boolean(!node.is_truthy()),
            "is_key" => arena.boolean(node.is_key.get()),
            "path" => arena.sequence(
                node.path()
                    .iter()
                    .map(|it| arena.scalar(as_str(&it.tag()), it.text())),
            ),
            "parents" => arena.sequence(node.lineage().skip(1)),
            "line" => arena.count(node.get().origin.line),
            "column" => arena.count(node.get().origin.column),
            "document_index" => arena.count(node.root().get().origin.document),
            "file_index" => arena.count(node.root().get().origin.file),
            "filename" => arena.string(Text::lossy(
                self.files
                    .get(node.root().get().origin.file)
                    .map_or(b"", |it| it),
            )),
            "kind" => arena.string(match node.kind() {
                Kind::Scalar => "scalar",
                Kind::Sequence => "seq",
                Kind::Mapping => "map",
                Kind::Alias => "alias",
            }),
            "now" => {
                let zone = clock::zone(&self.cx.environment());
                let text = clock::strftime(b"%Y-%m-%dT%H:%M:%S%:z", self.cx.now(), &zone)?;
                arena.scalar(TIMESTAMP, Text::lossy(&text.replace("+00:00", "Z")))
            }
            "contains" => {
                let part = self.first(argument, node)?.unwrap_or_else(|| arena.null());
                if part.kind() != node.kind() {
                    return Err(Error::new(format_args!(
                        "{} cannot check contained in {}",
                        part.tag(),
                        node.tag()
                    )));
                }
                arena.boolean(compare::contains(node, part))
            }
            "join" => arena.string(self.join(argument, node)?),
            "sub" => restyled(self.substitute(arguments, node)?),
            "upcase" | "downcase" | "trim" => restyled(strings::transform(name, node)?),
            "@base64" | "@base64d" | "@uri" | "@urid" | "@sh" => {
                arena.string(strings::transform(name, node)?)
            }
            "envsubst" => {
                let options = arguments
                    .first()
                    .map(|it| self.text_of(it, node))
                    .transpose()?;
                arena.string(self.envsubst(
                    &strings::require_string(name, node)?,
                    &options.unwrap_or_default(),
                )?)
            }
            "to_string" if node.kind() == Kind::Scalar && node.is(crate::yq::node::STR) => {
                node.shell()
            }
            "to_string" => {
                let string = arena.string(strings::to_text(node)?);
                string.edit().style = crate::yq::node::Style::Double;
                string
            }
            "to_number" => match implied_tag(as_str(&node.text())) {
                tag @ (INT | FLOAT) => arena.scalar(tag, node.text()),
                _ => {
                    let (text, path, tag) = (node.text(), node.dotted_path(), node.tag());
                    return Err(Error::new(format_args!(
                        "cannot convert node value [{text}] at path {path} of tag {tag} to number"
                    )));
                }
            },
            _ => self.recode(name, arguments, node)?,
        })
    }

    /// `to_json`, `@csv`, `from_yaml` and their like.
    fn recode(self, name: &str, arguments: &[Expression], node: Node<'a>) -> Result<Node<'a>> {
        let format = match name.rsplit(['_', '@']).next() {
            Some("props") => {
                return Ok(self
                    .arena
                    .string(convert::write(node, Encoding::Properties, 0)?));
            }
            Some("json") => Format::Json,
            Some("xml") => Format::Xml,
            Some("csv") => Format::Csv,
            Some("tsv") => Format::Tsv,
            _ => Format::Yaml,
        };
        if name.starts_with("from_") {
            return self.parse_document(format, &node.text());
        }
        let is_table = matches!(format, Format::Csv | Format::Tsv);
        if is_table && node.resolved().kind() == Kind::Mapping {
            return Err(Error::new("csv encoding only works for arrays, got: !!map"));
        }
        let usual = if name == "@json" { 0 } else { 2 };
        let indent = self.number_in(arguments, node)?.unwrap_or(usual).max(0) as usize;
        let text = match format {
            Format::Yaml if node.kind() == Kind::Scalar => {
                Text::valid(&[&node.text()[..], b"\n"].concat())
            }
            Format::Xml if name == "@xml" || indent == 0 => {
                let text = convert::write(node, Encoding::Data(format), 0)?;
                Text::valid(&text.replace(">\n<", "><"))
            }
            _ => convert::write(node, Encoding::Data(format), indent)?,
        };
        let is_one_line = is_table || (format == Format::Json && indent == 0);
        let kept = text
            .strip_suffix(b"\n")
            .filter(|_| is_one_line)
            .unwrap_or(&text);
        Ok(self.arena.string(Text::valid(kept)))
    }

    fn parse_document(self, format: Format, text: &[u8]) -> Result<Node<'a>> {
        let documents = convert::read(self.arena, format, text)?;
        Ok(documents
            .first()
            .copied()
            .unwrap_or_else(|| self.arena.scalar(NULL, "")))
    }

    fn environment(self, parses: bool, name: &Expression) -> Result<Node<'a>> {
        let name = self.text_of(name, self.arena.null())?;
        let value = self.cx.var(as_str(&name)).unwrap_or_default();
        let text = value
            .to_str()
            .map_err(|_| Error::new(format_args!("the variable {name} is not UTF-8")))?;
        if !parses {
            return Ok(self.arena.string(text));
        }
        if text.is_empty() {
            return Err(Error::new(format_args!(
                "value for env variable '{name}' not provided in env()"
            )));
        }
        self.parse_document(Format::Yaml, &value)
    }

    fn load(self, function: &str, name: &Text) -> Result<Node<'a>> {
        let load = || {
            let content = self.cx.read_file(name)?;
            let format = match function {
                "load_str" => return Ok(self.arena.string(decode(&content)?)),
                "load_xml" => Format::Xml,
                _ => Format::Yaml,
            };
            Ok(match convert::read(self.arena, format, &content)?[..] {
                [] => self.arena.null(),
                [only] => only,
                ref several => self.arena.sequence(several.iter().copied()),
            })
        };
        Result::<Node>::context(load(), || format!("failed to load {name}"))
    }
}
