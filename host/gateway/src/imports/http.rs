//! The interface `http`: hands a guest's requests to `mortise_http`.

use super::Access;
use mortise_bindings::http::{Failure, Host, Request, Response, Server};

impl Host for Access {
    fn servers(&mut self) -> Vec<Server> {
        self.call.plugin.network.describe()
    }

    async fn send(&mut self, request: Request) -> Result<Response, Failure> {
        self.call.plugin.sender().send(request, self.call.deadline.left()).await
    }

    async fn send_all(&mut self, requests: Vec<Request>) -> Vec<Result<Response, Failure>> {
        let deadline = &self.call.deadline;
        self.call.plugin.sender().send_all(requests, &|| deadline.left()).await
    }
}
