# The builtins that are written in jq. Only those that a filter uses are parsed.
# Each starts with `def` in the first column, and none may call one that calls it back.

# Generators
def range($end): _range(0; $end; 1);
def range($start; $end): _range($start; $end; 1);
def range($start; $end; $step):
  if ([$start, $end, $step] | map(type)) == ["number", "number", "number"] and $step != 0 then _range($start; $end; $step)
  elif $step > 0 then $start | while(. < $end; . + $step)
  elif $step < 0 then $start | while(. > $end; . + $step)
  else empty end;
def _count($count; $complaint): if $count < 0 then error($complaint) else $count - 1 | $count end;
def limit($count; source):
  if $count == 0 then empty else _limit(_count($count; "limit doesn't support negative count"); source) end;
def skip($count; source): _skip(_count($count; "skip doesn't support negative count"); source);
def nth($index; source): first(_skip(_count($index; "nth doesn't support negative indices"); source));
def repeat(step): def again: step, again; again;
def while(condition; step): def again: if condition then ., (step | again) else empty end; again;
def until(condition; step): def again: if condition then . else step | again end; again;
def recurse(step): def descend: ., (step | descend); descend;
def recurse(step; condition): recurse(step | select(condition));
def isempty(source): first((source | false), true);
def any(source; condition): isempty(source | condition | select(.)) | not;
def all(source; condition): isempty(source | condition | select(not));
def any(condition): any(.[]; condition);
def all(condition): all(.[]; condition);
def any: any(.[]; .);
def all: all(.[]; .);
def error(message): message | error;

# Selecting by type
def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(type | . == "array" or . == "object");
def scalars: select(type | . != "array" and . != "object");
def normals: select(isnormal);
def finites: select(isfinite);
def isfinite: type == "number" and (isinfinite | not);
def abs: if . < 0 then -. else . end;

# Arrays and objects
def map(change): [.[] | change];
def map_values(change): .[] |= change;
def with_entries(change): to_entries | map(change) | from_entries;
def add(source): reduce source as $item (null; . + $item);
def first: .[0];
def last: .[-1];
def nth($index): .[$index];
def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);
def _sort_keys(key): map([key]);
def sort_by(key): _sort_by(_sort_keys(key));
def group_by(key): _group_by(_sort_keys(key));
def unique_by(key): _unique_by(_sort_keys(key));
def min_by(key): _min_by(_sort_keys(key));
def max_by(key): _max_by(_sort_keys(key));
def flatten: _flatten(infinite);
def flatten($depth): _flatten(_count($depth; "flatten depth must not be negative"));
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def combinations: if length == 0 then [] else .[0][] as $head | .[1:] | [$head] + combinations end;
def combinations(count): . as $choices | [range(count) | $choices] | combinations;
def walk(change):
  def visit: if type == "object" then map_values(visit) elif type == "array" then map(visit) end | change;
  visit;
def indices($wanted):
  if type == "array" and ($wanted | type) != "array" then .[[$wanted]]
  elif type == "string" and ($wanted | type) == "string" then _strindices($wanted)
  else .[$wanted] end;
def index($wanted): indices($wanted) | .[0];
def rindex($wanted): indices($wanted) | .[-1:][0];

# Paths and streams
def del(targets): delpaths([path(targets)]);
def paths: path(.[]? | ..);
def paths(condition): path(.. | select(condition)) | select(length > 0);
def pick(targets): . as $whole | reduce path(targets) as $path (null; setpath($path; $whole | getpath($path)));
def tostream:
  def events($path):
    if isempty(.[]?) then [$path, .]
    else keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]] end;
  events([]);
def fromstream(events):
  foreach events as $event (null;
    if .is_complete then null end
    | ($event | length == 2) as $has_leaf
    | if $has_leaf then setpath(["value"] + $event[0]; $event[1]) end
    | .is_complete = (($event[0] | length) == if $has_leaf then 0 else 1 end);
    select(.is_complete).value);
def truncate_stream(events): . as $depth | null | events | select((.[0] | length) > $depth) | .[0] |= .[$depth:];

# SQL
def IN(source): any(source == .; .);
def IN(candidates; source): any(candidates == source; .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($table; key): map([., $table[key]]);
def JOIN($table; rows; key): rows | [., $table[key]];
def JOIN($table; rows; key; combine): JOIN($table; rows; key) | combine;

# Strings and regular expressions
def trimstr($affix): ltrimstr($affix) | rtrimstr($affix);
def _pattern_and_flags:
  if type == "string" then [.] elif type == "array" and length > 0 then . else error(type + " not a string or array") end;
def match(pattern; flags): _matches(pattern; flags)[];
def capture(pattern; flags):
  match(pattern; flags) | reduce (.captures[] | select(.name)) as $group ({}; . + {($group.name): $group.string});
def test($what):
  if ($what | type) == "string" then test($what; null)
  else test($what | _pattern_and_flags[0]; $what | _pattern_and_flags[1]) end;
def match($what): ($what | _pattern_and_flags) as [$pattern, $flags] | match($pattern; $flags);
def capture($what): ($what | _pattern_and_flags) as [$pattern, $flags] | capture($pattern; $flags);
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _split($pattern; $flags + "g");
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement; $flags): _sub($pattern; $flags; replacement);
def sub($pattern; replacement): _sub($pattern; null; replacement);
def gsub($pattern; replacement; $flags): _sub($pattern; $flags + "g"; replacement);
def gsub($pattern; replacement): _sub($pattern; "g"; replacement);

# Dates
def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;

# The system
def env: $ENV;
def halt_error: halt_error(5);
def debug(messages): (messages | debug | empty), .;
def get_jq_origin: "/usr/bin";
def have_decnum: true;
def have_literal_numbers: true;
