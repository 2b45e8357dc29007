// A page that sounds must not be left for the browser's own error page, which is silent.

export const isServing = (url) => fetch(url).then(({ status }) => status < 500, () => false);
