//! Fitting sections into a budget, most urgent first, and naming what does not fit.

use leftoff_ledger::Result;

use crate::{codes, text};

pub const BYTES_PER_TOKEN: usize = 3;
pub const DEFAULT_BUDGET_TOKENS: usize = 2000;
const BUDGET_TOKENS_MIN: usize = 50;

pub fn budget_bytes(tokens: Option<usize>) -> Result<usize> {
    match tokens.unwrap_or(DEFAULT_BUDGET_TOKENS) {
        tokens if tokens < BUDGET_TOKENS_MIN => Err(codes::BAD_INPUT
            .error(format!("a budget of {tokens} tokens cannot hold a packet"))
            .hint(format!("Give at least {BUDGET_TOKENS_MIN}. The default is {DEFAULT_BUDGET_TOKENS}."))),
        tokens => Ok(tokens.saturating_mul(BYTES_PER_TOKEN)),
    }
}

pub(super) struct Section {
    pub title: String,
    pub items: Vec<String>,
    /// How many items are kept before any section gets more than its own such number.
    pub essential: usize,
    /// What the items are called when they are left out, in the singular.
    pub noun: &'static str,
    /// The command that shows them all.
    pub command: String,
    /// Items that were never gathered.
    pub beyond: Beyond,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Beyond {
    Count(usize),
    /// There are more, but counting them would not be flat.
    Some,
}

impl Section {
    pub fn new(
        title: impl Into<String>,
        noun: &'static str,
        command: impl Into<String>,
        items: Vec<String>,
    ) -> Self {
        Self {
            title: title.into(),
            items,
            essential: 1,
            noun,
            command: command.into(),
            beyond: Beyond::Count(0),
        }
    }

    pub fn essential(self, essential: usize) -> Self {
        Self { essential, ..self }
    }

    pub fn beyond(self, beyond: Beyond) -> Self {
        Self { beyond, ..self }
    }
}

pub(super) struct Layout {
    /// Always kept.
    pub head: String,
    pub sections: Vec<Section>,
    /// Whether some of the items' text was cut.
    pub shortened: bool,
    /// Kept where there is room for it.
    pub foot: String,
}

impl Layout {
    pub fn whole(&self) -> String {
        let all: Vec<usize> = self.sections.iter().map(|section| section.items.len()).collect();
        self.render(&all, false)
    }

    pub fn fit(&self, budget_bytes: usize) -> String {
        // Every section's first item comes before any second one; then the other essentials; then the rest in turns.
        let mut order: Vec<(usize, usize)> = Vec::new();
        for (index, section) in self.sections.iter().enumerate() {
            let round = |item: usize| {
                if item == 0 {
                    0
                } else if item < section.essential {
                    1
                } else {
                    2 + item - section.essential
                }
            };
            order.extend((0..section.items.len()).map(|item| (round(item), index)));
        }
        order.sort_unstable();
        let render = |kept_count: usize, terse: bool| {
            let mut kept = vec![0; self.sections.len()];
            order[..kept_count].iter().for_each(|&(_, section)| kept[section] += 1);
            self.render(&kept, terse)
        };
        let whole = self.whole();
        if whole.len() <= budget_bytes {
            return whole;
        }
        // Where not even each section's first item fits, the commands and the footer give way to content.
        let firsts = order.iter().filter(|(round, _)| *round == 0).count();
        let terse = render(firsts, false).len() > budget_bytes;
        let counts: Vec<usize> = (0..order.len() + 1).collect();
        let mut kept =
            counts.partition_point(|&count| render(count, terse).len() <= budget_bytes).saturating_sub(1);
        while kept > 0 && render(kept, terse).len() > budget_bytes {
            kept -= 1;
        }
        let fitted = render(kept, terse);
        if fitted.len() <= budget_bytes {
            return fitted;
        }
        let notice = "\nLeft out: the rest (raise --budget).\n";
        format!("{}{notice}", text::clip(&self.head, budget_bytes - notice.len()))
    }

    fn render(&self, kept: &[usize], terse: bool) -> String {
        let mut output = format!("{}\n", self.head);
        let mut left_out = Vec::new();
        for (section, &kept) in self.sections.iter().zip(kept) {
            if kept > 0 {
                output.extend(["\n## ", &section.title, "\n"]);
                output.extend(section.items[..kept].iter().flat_map(|item| [item.as_str(), "\n"]));
            }
            let cut = section.items.len() - kept;
            let what = match section.beyond {
                Beyond::Count(beyond) if cut + beyond == 0 => continue,
                Beyond::Count(beyond) => text::count(cut + beyond, section.noun),
                Beyond::Some if cut == 0 => format!("older {}s", section.noun),
                Beyond::Some => format!("{cut}+ {}s", section.noun),
            };
            left_out.push(if terse { what } else { format!("{what} (`{}`)", section.command) });
        }
        if self.shortened {
            left_out
                .push(format!("the ends of long texts{}", if terse { "" } else { " (`leftoff handoff`)" }));
        }
        let remedy = if terse { " (raise --budget)" } else { "" };
        let left_out = (!left_out.is_empty()).then(|| format!("Left out: {}{remedy}.", left_out.join(", ")));
        let closing: Vec<&str> = left_out
            .as_deref()
            .into_iter()
            .chain((!terse && !self.foot.is_empty()).then_some(&*self.foot))
            .collect();
        if !closing.is_empty() {
            output.extend(["\n", &closing.join("\n"), "\n"]);
        }
        output
    }
}
