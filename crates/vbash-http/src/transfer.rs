//! Following redirects. Every hop passes the gate anew.

use std::time::Instant;

use ureq::http::header;
use vbash_kernel::{Process, Result};

use crate::exchange::{self, Response};
use crate::failure::Failure;
use crate::location::Location;
use crate::request::Request;

pub(crate) struct Transfer {
    /// The one that was sent last.
    pub(crate) request: Request,
    /// `None` leaves redirects alone.
    pub(crate) max_redirects: Option<u32>,
    /// Whether the script chose the method, which a redirect then leaves as it is.
    pub(crate) keeps_method: bool,
    pub(crate) https_only: bool,
    pub(crate) deadline: Option<Instant>,
    pub(crate) redirects: u32,
}

impl Transfer {
    /// Gives the final response. `observe` sees each one, with its request.
    pub(crate) fn run(
        &mut self,
        process: &Process,
        mut observe: impl FnMut(&Request, &Response) -> Result<()>,
    ) -> Result<Response, Failure> {
        loop {
            if self.https_only && self.request.url.site.scheme() != "https" {
                return Err(Failure::UnsupportedScheme(
                    self.request.url.site.scheme().into(),
                ));
            }
            let response = exchange::send(process, &self.request, self.deadline)?;
            observe(&self.request, &response)?;
            let Some((target, max)) = self.redirect_target(&response).zip(self.max_redirects)
            else {
                return Ok(response);
            };
            if self.redirects == max {
                return Err(Failure::TooManyRedirects(max));
            }
            self.redirects += 1;
            self.request =
                self.request
                    .clone()
                    .redirected(target?, response.status(), self.keeps_method);
        }
    }

    pub(crate) fn redirect_target(&self, response: &Response) -> Option<Result<Location, Failure>> {
        let location = response
            .header(header::LOCATION)
            .filter(|_| response.head.status.is_redirection())?;
        Some(self.request.url.join(location))
    }
}
