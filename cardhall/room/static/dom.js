// Screens are described afresh on every change, and patched into the page. Patching keeps focus,
// drags and animations alive. Strings only ever become text nodes, so no name can be markup.

const PROPERTIES = new Set(["value", "checked", "disabled"]);
const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "line", "polyline"]);
const described = new WeakMap();

/** An element, as in h("button.primary", { onclick }, "Deal"). Empty children are dropped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = rest[0]?.constructor === Object && !("tag" in rest[0]);
  const { key, is = {}, ...props } = hasProps ? rest.shift() : {};
  classes.push(...Object.keys(is).filter((name) => is[name]));
  if (classes.length) props.class = classes.join(" ");
  return { tag: tag || "div", key, props, children: rest };
}

/** Moving an element, as sorting a hand does, takes the focus from it. So that is given back. */
export function render(root, children) {
  const focused = document.activeElement;
  patch(root, children);
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

function patch(parent, children) {
  const wanted = children.flat(Infinity).flatMap((child, place) => {
    if (child === null || child === undefined || child === false || child === "") return [];
    const node = child.tag ? child : { tag: "#text", text: String(child) };
    return [{ ...node, id: `${node.tag} ${node.key ?? `#${place}`}` }];
  });
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = described.get(node)?.id;
    if (wanted.some((each) => each.id === id) && !kept.has(id)) kept.set(id, node);
    else node.remove();
  }
  wanted.forEach((each, place) => {
    const node = kept.get(each.id) ?? create(each);
    refresh(node, each);
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place]);
  });
}

function create({ tag, props }) {
  if (!props) return new Text();
  return SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function refresh(node, wanted) {
  const before = described.get(node)?.props ?? {};
  described.set(node, wanted);
  if (!wanted.props) {
    if (node.data !== wanted.text) node.data = wanted.text;
    return;
  }
  patch(node, wanted.children);
  for (const name of Object.keys({ ...before, ...wanted.props })) {
    if (wanted.props[name] !== before[name]) assign(node, name, wanted.props[name]);
  }
}

function assign(node, name, value) {
  // Writing a field's own text back to it would move the caret, and drop a half-typed number.
  if (name === "value" && node.value === String(value) && node.matches("input")) return;
  if (name.startsWith("on") || PROPERTIES.has(name)) node[name] = value ?? null;
  else if (value === undefined || value === null) node.removeAttribute(name);
  else node.setAttribute(name, value);
}
