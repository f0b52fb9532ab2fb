//! The hub as what the web app stands on.

use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use leftoff_ledger::{Id, Result};
use leftoff_work::role::Role;

use super::access::Caller;
use super::desk::Need;
use super::{Hub, manage};
use crate::api::{Call, Reply};
use crate::backend::{Backend, Disposal, Membership, Query, Retained, Viewer, Visit};

pub(super) struct Pages(pub Arc<Hub>);

impl Pages {
    async fn member(&self, visit: &Visit) -> Result<Arc<Caller>> {
        self.0.admit(&visit.secret, Some((&visit.project, Role::Reader))).await
    }
}

impl Backend for Pages {
    fn is_hub(&self) -> bool {
        true
    }

    fn viewer(&self, secret: String) -> BoxFuture<'_, Result<Viewer>> {
        async move {
            let caller = self.0.present(self.0.admit(&secret, None).await?).await?;
            self.0
                .ask(move |_, db| {
                    let projects = manage::projects(db, &caller)?.into_iter();
                    let projects = projects.map(|project| Membership {
                        name: project.name,
                        role: project.role,
                        listed: None,
                    });
                    Ok(Viewer { name: caller.account.clone(), projects: projects.collect() })
                })
                .await
        }
        .boxed()
    }

    fn query(
        &self,
        visit: Visit,
        lane: Option<String>,
        query: Query,
    ) -> BoxFuture<'_, Result<Box<dyn Any + Send>>> {
        async move {
            let need = Need::new(self.member(&visit).await?, Role::Reader);
            self.0
                .visit(&visit.project, need, move |turn| {
                    turn.workspace.receive(turn.caller.guest(lane, false));
                    query(turn.workspace)
                })
                .await
        }
        .boxed()
    }

    fn call(&self, visit: Visit, call: Call) -> BoxFuture<'_, Result<Reply>> {
        async move { self.0.call(self.member(&visit).await?, &visit.project, call).await }.boxed()
    }

    fn changes(&self, visit: Visit) -> BoxFuture<'_, Result<BoxStream<'static, Id>>> {
        async move {
            let (pages, mut told) =
                (self.0.watch(self.member(&visit).await?, &visit.project, None).await?, None);
            let is_news = move |latest: &Id| std::future::ready(told.replace(*latest) != Some(*latest));
            Ok(pages.map(|page| page.latest).filter(is_news).boxed())
        }
        .boxed()
    }

    fn retained(&self, visit: Visit) -> BoxFuture<'_, Result<Vec<Retained>>> {
        async move { self.0.retained(self.member(&visit).await?, &visit.project).await }.boxed()
    }

    fn dispose(&self, visit: Visit, request_id: String, disposal: Disposal) -> BoxFuture<'_, Result<Reply>> {
        async move { self.0.dispose(self.member(&visit).await?, &visit.project, request_id, disposal).await }
            .boxed()
    }
}
