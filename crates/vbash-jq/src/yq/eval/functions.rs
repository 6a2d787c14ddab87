//! Calling a function by its name.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};
use vbash_toolkit::clock;

use super::traverse::integer;
use super::{Scope, assign, collections, compare, strings};
use crate::Text;

use crate::yq::node::{FLOAT, INT, Kind, NULL, Node, Nodes, STR, Style, TIMESTAMP, as_str, list};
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

    pub(super) fn number_in(self, arguments: &[Expression], node: Node<'a>) -> Result<Option<i64>> {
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
            "to_string" if node.kind() == Kind::Scalar && node.is(STR) => node.shell(),
            "to_string" => {
                let string = arena.string(strings::to_text(node)?);
                string.edit().style = Style::Double;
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
}
