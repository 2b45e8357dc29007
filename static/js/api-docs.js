const domNode = document.getElementById("reference");

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  validatorUrl: null,
  // Whoever is signed in can try a request without a token.
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
    return request;
  },
});
