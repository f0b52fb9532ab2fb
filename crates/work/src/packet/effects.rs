//! The packet's section on effects that have no result.

use super::layout::{Beyond, Section};
use super::writer::Writer;
use crate::effect::{EffectReport, handle, settle_command};

pub(super) const EFFECTS_MAX: usize = 20;

impl Writer<'_> {
    pub fn effects(&self) -> Section {
        let effects = &self.packet.effects;
        let items = effects.iter().map(|effect| format!("- {}", self.effect(effect))).collect();
        Section::new(
            "Effects with no result: look before you repeat",
            "unknown effect",
            "leftoff effect list",
            items,
        )
        .essential(5)
        .beyond(if effects.len() < EFFECTS_MAX { Beyond::Count(0) } else { Beyond::Some })
    }

    pub fn effect(&self, effect: &EffectReport) -> String {
        let known = effect.describe_unknown(self.text_bytes.min(160));
        if effect.running {
            return format!("{known}.");
        }
        format!(
            "{known}. Begun {}. Look, then {}",
            self.when(effect.at),
            crate::text::code(&settle_command(&handle(effect)), 400)
        )
    }
}
