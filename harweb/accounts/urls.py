from django.contrib.auth.views import LogoutView
from django.urls import path

from harweb.accounts import oidc, views

urlpatterns = [
    path("login/", views.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="change_password"),
    path("password/reset/", views.AskForReset.as_view(), name="reset_password"),
    path("password/set/<uidb64>/<token>/", views.SetPassword.as_view(), name="set_password"),
    path("oidc/start/", oidc.start, name="oidc_authentication_init"),
    path("oidc/callback/", oidc.callback, name="oidc_authentication_callback"),
]
